"""The model file: a fitted model with all that its answers need. docs/using.md has the format."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from recbench.arrays import Array
from recbench.contracts.model import Model
from recbench.data.archive import STORED_DATA, is_archive, read_archive, reading, write_archive
from recbench.data.packing import Packer, Unstorable
from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.ranking.fitted import Fitted
from recbench.ranking.ties import BARRED, OPEN, Ties
from recbench.registry.local_files import class_in_file
from recbench.registry.registry import Registry
from recbench.serving import lists
from recbench.serving.briefly import briefly
from recbench.serving.classes import Classes
from recbench.serving.drafts import check_writable, replacing
from recbench.serving.pasts import Pasts
from recbench.serving.rules import Rules
from recbench.serving.served import Served, Terms

KIND = "model"


def is_model_file(source: object) -> bool:
    named = isinstance(source, str | os.PathLike) and not str(source).endswith(STORED_DATA)
    return named and is_archive(Path(str(source)).expanduser())


def check_destination(path: Path) -> None:
    check_writable(path)
    if path.exists() and path.stat().st_size and not is_model_file(path):
        raise UsageError(f"{path} exists and is no model file. Remove it, or choose another name.")


def check_storable(model: Model, registry: Registry) -> None:
    """Before a fit, this finds what a model declares, and what its parameters hold."""
    for _, part in model.walk():
        if reason := part.waives.get("saving"):
            raise UsageError(f"{part.name} cannot be saved: {reason.rstrip('.')}.")
    with _storing(model):
        Packer(Classes(registry).forms).pack(model)


def save(served: Served, path: Path) -> None:
    check_destination(path)
    check_storable(served.chosen, served.registry)
    fitted, pasts, train = served.fitted, served.pasts, served.train
    content = {
        "terms": dict(vars(replace(served.terms, aggregator=str(served.terms.aggregator)))),
        "train": train.replace(groups=None),
        "model": fitted.model,
        "order": pasts.order,
        "starts": pasts.starts,
        "fallback": fitted.fallback,
        "standing": fitted.standing,
        "known": fitted.known,
        "keys": fitted.ties.keys,
        "salts": fitted.ties.salts,
    }
    about = {"version": version("recbench"), "model": fitted.model.name, "data": train.name}
    with _storing(served.chosen), replacing(path) as file:
        write_archive(file, KIND, content, Classes(served.registry).forms, **about)


def read(path: Path, plugins: Sequence[object] = (), threads: int | None = None) -> Served:
    plugins = [_class_named(each) if isinstance(each, str) else each for each in plugins]
    registry = Registry(plugins)
    with reading(path, KIND):
        content = read_archive(path, KIND, (classes := Classes(registry)).forms)
        model, train, terms = content["model"], content["train"], Terms(**content["terms"])
        if not (isinstance(model, Model) and isinstance(train, Ratings) and train.spares):
            raise ValueError("it lacks a model or its rows")
        _check(content, train)
        classes.check_shapes(train.n_users, train.n_items)
        fitted = Fitted(model, train, terms.seed)
        vars(fitted).update(
            {name: content[name] for name in ("fallback", "standing", "known")},
            ties=Ties(content["keys"], content["salts"]),
        )
        served = Served(model, train, terms, plugins=plugins, threads=threads)
        pasts = Pasts(train, content["order"], content["starts"])
        vars(served).update(fitted=fitted, pasts=pasts, registry=registry)
        # State that the model's code no longer understands shows here, and not in a request.
        with served.limited():
            lists.for_codes(briefly(served), np.array([train.users.max()]), Rules.usual(served))
    return served


def _class_named(spec: str) -> type:
    if not (found := class_in_file(spec)):
        raise UsageError(f"A model file has its model. Name only a FILE.py:Class, not {spec!r}.")
    return found[0]


def _check(content: dict[str, Any], train: Ratings) -> None:
    """What the core's kernels are handed. The rows and sparse arrays have checked themselves."""
    users, items, events = train.n_users, train.n_items, train.n_events
    expected: dict[str, tuple[int, type, float, float]] = {
        "order": (events, np.int32, 0, events - 1),
        "starts": (users + 1, np.int64, 0, events),
        "fallback": (items, np.float32, 0, np.inf),
        "standing": (items, np.int8, BARRED, OPEN),
        "known": (users, np.bool_, 0, 1),
        "keys": (items, np.uint32, 0, np.inf),
        "salts": (users, np.uint32, 0, np.inf),
    }
    for name, (length, dtype, low, high) in expected.items():
        array: Array = content[name]
        fits = array.shape == (length,) and array.dtype == dtype
        if not (fits and low <= array.min() and array.max() <= high):
            raise ValueError(f"its array {name!r} does not match its users and items")
    if (np.diff(content["starts"]) < 0).any():
        raise ValueError("its users' events overlap")


@contextmanager
def _storing(model: Model) -> Iterator[None]:
    try:
        yield
    except Unstorable as error:
        raise UsageError(
            f"{model.name} cannot be saved: it holds a {error}. A model file takes arrays, "
            "numbers, text, and containers and plain objects of those."
        ) from None
    except RecursionError:
        raise UsageError(f"{model.name} cannot be saved: its state holds itself.") from None
