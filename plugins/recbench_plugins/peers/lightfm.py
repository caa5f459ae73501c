"""LightFM (Kula 2015), with the data's attributes as its features."""

import copy
import sys
import warnings
from typing import Any, ClassVar, Literal

import numpy as np

import recbench
from recbench import Array, param
from recbench_plugins.peers.base import INSTALL, UNSAVED, Peer, instance_spec


class _LightFm(Peer):
    requires: ClassVar = {"lightfm": INSTALL}

    epochs: int = param(30, ge=1, search=(5, 60), help="Passes over the likes.")
    attribute_weight: float = param(
        1.0, ge=0, search=(0.03, 3), help="Of the attributes beside an id; 0 leaves them out."
    )
    item_ids: bool = param(
        True, search=[True, False], help="Give an item a vector of its own beside its attributes'."
    )

    def algorithm(self, seed: int) -> Any:
        raise NotImplementedError

    def learn(self, train: recbench.Ratings, seed: int) -> None:
        model, likes = self.algorithm(seed), self.interactions(train)
        users = self._features(train.user_side, self.users_, True)
        items = self._features(train.item_side, self.items_, self.item_ids)
        rows = 3 * (users.shape[1] + items.shape[1]) + 2 * (train.n_users + train.n_items)
        recbench.require_memory(4 * model.no_components * rows, "its factors")
        known = users[self.users_.codes], items[self.items_.codes]
        model.fit(likes, *known, epochs=self.epochs, num_threads=recbench.threads())
        # From here on, whoever has a feature is known, with a training row or without.
        self.users_ = recbench.Subset.warm(np.diff(users.indptr) + train.user_counts)
        self.items_ = recbench.Subset.warm(np.diff(items.indptr) + train.item_counts)
        self.user_bias_, self.left_ = model.get_user_representations(users[self.users_.codes])
        self.item_bias_, self.right_ = model.get_item_representations(items[self.items_.codes])

    def known_scores(self, users: Array) -> Array:
        products = self.left_[users] @ self.right_.T
        return np.asarray(products + self.item_bias_ + self.user_bias_[users, None])

    def covers(self, users: Array) -> Array:
        return np.asarray(self.users_.places[users] >= 0)

    def _features(self, side: recbench.Entities, warm: recbench.Subset, ids: bool) -> Any:
        """Codes × features: an id for each warm code, then the attributes that warm codes have."""
        from scipy import sparse

        blocks = []
        if self.attribute_weight and side.described:
            learnt = np.unique(side.features[warm.codes].indices)
            blocks += [side.features[:, learnt] * self.attribute_weight] if len(learnt) else []
        if ids or not blocks:
            blocks.insert(0, sparse.eye_array(len(side), format="csc")[:, warm.codes])
        return sparse.csr_matrix(sparse.hstack(blocks), dtype=np.float32)


class LightFm(_LightFm):
    """LightFM: a user's or an item's vector is the sum of those of its id and its attributes.

    A new user or item is scored by its attributes alone. The defaults are the library's, but for
    the loss and the epochs: its own, one epoch of logistic loss, learn no order from likes. Its
    threads share their updates with no lock, so only one thread repeats a result exactly.
    """

    name = "lightfm"

    factors: int = param(10, ge=1, le=4096, search=(10, 200), help="LightFM's no_components.")
    loss: Literal["warp", "bpr", "warp-kos"] = param("warp", help="warp, bpr or warp-kos.")
    learning_rate: float = param(0.05, gt=0, search=(0.01, 0.2), help="Adagrad's first step.")
    regularization: float = param(
        0.0, ge=0, search=(1e-8, 1e-3), help="LightFM's user_alpha and item_alpha."
    )
    negatives: int = param(10, ge=1, search=(5, 100), help="LightFM's max_sampled.")
    seed: int | None = param(None, ge=0, help="LightFM's random_state; by default the job's.")

    def cost(self, data: recbench.Ratings) -> float:
        described = self.attribute_weight and (data.item_side.described or data.user_side.described)
        return len(data) * self.epochs * (2.4e-7 + 8e-9 * self.factors) * (5 if described else 1)

    def algorithm(self, seed: int) -> Any:
        with warnings.catch_warnings(action="ignore"):  # that a build has no OpenMP
            from lightfm import LightFM

        return LightFM(
            no_components=self.factors,
            loss=self.loss,
            learning_rate=self.learning_rate,
            user_alpha=self.regularization,
            item_alpha=self.regularization,
            max_sampled=self.negatives,
            random_state=seed if self.seed is None else self.seed,
        )


class Instance(_LightFm):
    """A `LightFM` that the user built. It holds no number of epochs, so it gets `lightfm`'s."""

    name = "lightfm-instance"
    waives: ClassVar = UNSAVED

    instance: Any = param(help="A `LightFM`, which is copied before each fit.")

    def algorithm(self, seed: int) -> Any:
        model = copy.deepcopy(self.instance)
        model.random_state = model.random_state or np.random.RandomState(seed)
        return model

    def spec(self, *, full: bool = False) -> recbench.Spec:
        own = self.values() if full else {"epochs": self.epochs, **self.typed}
        own = {name: value for name, value in own.items() if name != "instance"}
        return instance_spec("lightfm", self.instance, full, **own)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [LightFm]


@recbench.hookimpl
def recbench_adapt(value: Any) -> recbench.Model | None:
    lightfm = sys.modules.get("lightfm")
    if not (lightfm and isinstance(value, lightfm.LightFM)):
        return None
    model = copy.copy(value)
    # LightFM keeps a generator, and not its seed. One that had no seed starts with this word.
    if model.random_state.get_state()[1][0] == 2**31:
        model.random_state = None
    return Instance(instance=model)
