"""Surprise's matrix factorisations."""

from typing import Any

import recbench
from recbench import param
from recbench_plugins.surprise.wrapper import SurpriseModel, pairs_within


class _Factors(SurpriseModel):
    factors: int = param(100, ge=1, le=4096, search=(10, 200), help="Surprise's n_factors.")
    epochs: int = param(20, ge=1, search=(10, 60), help="Surprise's n_epochs.")
    regularization: float = param(
        0.02, ge=0, search=(0.02, 0.2), help="Penalty on every parameter."
    )
    seed: int | None = param(None, ge=0, help="Surprise's random_state; by default the job's.")

    def options(self, seed: int) -> dict[str, Any]:
        state = seed if self.seed is None else self.seed
        return {"n_factors": self.factors, "n_epochs": self.epochs, "random_state": state}


class Svd(_Factors):
    """Surprise's SVD: biased matrix factorisation by SGD."""

    name = "surprise-svd"

    learning_rate: float = param(0.005, gt=0, search=(0.002, 0.03), help="Surprise's lr_all.")
    initial_deviation: float = param(0.1, gt=0, search=(0.01, 0.1), help="Surprise's init_std_dev.")

    def cost(self, data: recbench.Ratings) -> float:
        return super().cost(data) + 4e-9 * len(data) * self.epochs * self.factors

    def options(self, seed: int) -> dict[str, Any]:
        steps = {"lr_all": self.learning_rate, "reg_all": self.regularization}
        return {**super().options(seed), **steps, "init_std_dev": self.initial_deviation}

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        from surprise import SVD

        return SVD(**self.options(seed))


class Svdpp(Svd):
    """Surprise's SVDpp: SVD with a term for which items a user rated."""

    name = "surprise-svdpp"

    factors: int = param(20, search=(5, 40))
    epochs: int = param(20, search=(10, 30))
    learning_rate: float = param(0.007)

    def cost(self, data: recbench.Ratings) -> float:
        return 1.6e-9 * pairs_within(data.user_counts) * self.epochs * self.factors

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        from surprise import SVDpp

        return SVDpp(**self.options(seed))


class Nmf(_Factors):
    """Surprise's NMF: non-negative matrix factorisation."""

    name = "surprise-nmf"

    factors: int = param(15, search=(5, 60))
    epochs: int = param(50, search=(20, 100))
    regularization: float = param(0.06)

    def cost(self, data: recbench.Ratings) -> float:
        return 2e-8 * len(data) * self.epochs * self.factors

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        from surprise import NMF

        return NMF(**self.options(seed), reg_pu=self.regularization, reg_qi=self.regularization)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Svd, Svdpp, Nmf]
