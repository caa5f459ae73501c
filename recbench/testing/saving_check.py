"""A model comes back from a model file's arrays as it went in."""

import tempfile
from pathlib import Path

import numpy as np

from recbench.contracts.model import Model
from recbench.data.archive import read_archive, write_archive
from recbench.data.packing import Unstorable
from recbench.registry.registry import Registry
from recbench.serving.classes import Classes
from recbench.testing.examples import Example, require_same


def saving(model: Model, example: Example) -> None:
    model, users = model.fitted(example.ratings, example.rng()), example.ratings.n_users
    classes = Classes(Registry(type(part) for _, part in model.walk()))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            with (path := Path(folder, "model")).open("wb") as file:
                write_archive(file, "model", model, classes.forms)
        except Unstorable as error:
            raise AssertionError(
                f"a model file cannot hold its {error}; keep arrays, numbers and text, or declare "
                'waives = {"saving": "the reason"}'
            ) from None
        copy = read_archive(path, "model", classes.forms)
        classes.check_shapes(users, example.ratings.n_items)
        problem, everyone = "a saved copy differs", np.arange(users, dtype=np.int32)
        require_same(copy.predict(example.pairs), model.predict(example.pairs), problem, 1e-6)
        require_same(copy.scores(everyone), model.scores(everyone), problem, 1e-6)
