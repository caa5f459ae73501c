"""Searching a model's declared ranges."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from recbench.compute.resources import draw_seed
from recbench.contracts.model import Model


def tune(
    model: Model, loss: Callable[[Model], float], trials: int, rng: np.random.Generator
) -> Model | None:
    """The best of `trials` settings, the first being the model's own. None if nothing is free."""
    import optuna

    space = search_space(model)
    if not space:
        return None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(
        seed=draw_seed(rng), n_startup_trials=min(10, trials // 3 + 1)
    )
    study = optuna.create_study(sampler=sampler)
    best, lowest = model, _tried(loss, model)
    defaults = {p + name: v for p, part in model.walk() for name, v in part.values().items()}
    with suppress(ValueError):  # a default may lie outside its own range
        first = {path: defaults[path] for path in space}
        study.add_trial(optuna.trial.create_trial(params=first, distributions=space, value=lowest))
    for _ in range(trials - 1):
        trial = study.ask(space)
        candidate = model.fresh(
            {path: _rounded(v, space[path]) for path, v in trial.params.items()}
        )
        study.tell(trial, value := _tried(loss, candidate))
        if value < lowest:
            best, lowest = candidate, value
    return best


def search_space(model: Model) -> dict[str, Any]:
    """A distribution for each dotted path that has a range and that the user did not set."""
    from optuna import distributions

    space: dict[str, Any] = {}
    for prefix, component in model.walk():
        for name, parameter in component.parameters.items():
            search = parameter.search
            if search is None or name in component.typed:
                continue
            if isinstance(search, list):
                space[prefix + name] = distributions.CategoricalDistribution(search)
                continue
            whole = "int" in str(component.__pydantic_fields__[name].annotation)
            kind: Any = distributions.IntDistribution if whole else distributions.FloatDistribution
            space[prefix + name] = kind(*search, log=search[0] > 0 and search[1] >= 10 * search[0])
    return space


def _tried(loss: Callable[[Model], float], model: Model) -> float:
    """Settings that fail or diverge merely lose."""
    with suppress(Exception):
        if math.isfinite(value := loss(model)):
            return value
    return math.inf


def _rounded(value: Any, distribution: Any) -> Any:
    """Three digits make a winning spec that one can read and type."""
    if isinstance(value, float) and hasattr(distribution, "low"):
        return min(max(float(f"{value:.3g}"), distribution.low), distribution.high)
    return value
