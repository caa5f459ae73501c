"""A fitted model that speaks in raw ids."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from recbench.contracts.model import Model
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, notice
from recbench.serving import model_file
from recbench.serving.requests import Requests
from recbench.serving.rules import Rules
from recbench.serving.tables import Columns

if TYPE_CHECKING:
    import pandas as pd


class Recommender(Requests["pd.DataFrame"]):
    """Made by `recbench.fit`, or read from a file. It pickles, and returns DataFrames."""

    @classmethod
    def read(
        cls,
        path: str | os.PathLike[str],
        plugins: Sequence[object] = (),
        *,
        threads: int | None = None,
    ) -> Self:
        """From a model file, which runs no code.

        So `plugins` must have any class that is not installed, or its `FILE.py:Class`.
        """
        if threads is not None and threads < 1:
            raise UsageError(f"--threads must be greater than 0, not {threads}.")
        return cls(model_file.read(Path(path).expanduser(), plugins, threads))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, whole or not at all. It replaces only another model file."""
        model_file.save(self.served, Path(path).expanduser())

    def serve(
        self, host: str = "127.0.0.1", port: int = 8000, *, threads: int = 1, **rules: Any
    ) -> None:
        """Answer over HTTP until interrupted, under the rules `only`, `exclude` and `seen`."""
        from recbench.serving.http.server import serve

        kept = Rules.usual(self.served).narrowed(self.served, **rules)
        for note in kept.notes:
            notice(note)
        serve(self.served.frozen(), replace(kept, notes=()), host, port, threads)

    @property
    def model(self) -> Model:
        return self.served.fitted.model

    @property
    def ratings(self) -> Ratings:
        """The training rows, with the model's codes."""
        train = self.served.train
        named = {"user_ids": train.user_side.named, "item_ids": train.item_side.named}
        return train.replace(**named, spares=False)

    def __repr__(self) -> str:
        return f"<Recommender: {self.served.chosen} on {self.served.train.name}>"

    def _returned(self, columns: Columns) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(columns)
