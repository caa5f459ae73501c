"""The outcome of an experiment, as `results.json` holds it."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pydantic

from recbench.messages import UsageError

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


@dataclass(kw_only=True)
class Row:
    model: str
    aggregator: str | None = None
    status: Literal["ok", "failed", "skipped"]
    reason: str | None = None
    metrics: dict[str, float | None] = field(default_factory=dict)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    p_value: float | None = None
    """Against the best row, on the first metric."""
    tied: bool = False
    """The row cannot be told from the best."""
    tuned: bool = False
    tuned_specs: list[str] = field(default_factory=list)
    """The spec that won on each fold."""
    resolved: str
    """The spec with every parameter, before any tuning."""
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    by_activity: dict[str, float] = field(default_factory=dict)
    """The first metric, by the number of training rows that a user has."""

    @property
    def label(self) -> str:
        return f"{self.model} + {self.aggregator}" if self.aggregator else self.model


@dataclass(frozen=True)
class DatasetSize:
    name: str
    ratings: int
    users: int
    items: int
    hash: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Leaderboard:
    """Rows, best first, and all that a rerun needs."""

    format: int = FORMAT
    dataset: DatasetSize
    higher_is_better: dict[str, bool]
    """For each metric. The first orders the board."""
    unit: str
    """What the intervals resample."""
    rows: list[Row]
    folds: list[dict[str, int]]
    experiment: dict[str, Any]
    protocol: dict[str, Any]
    versions: dict[str, str]
    machine: dict[str, str | int]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Leaderboard:
        """A board from its folder or its `results.json`."""
        file = Path(path, "results.json") if Path(path).is_dir() else Path(path)
        try:
            content = json.loads(file.read_bytes())
            if content["format"] > FORMAT:
                raise UsageError(
                    f"{file} has format {content['format']}, which needs a newer recbench."
                )
            return pydantic.TypeAdapter(cls).validate_python(content)
        except OSError as error:
            raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
        except (json.JSONDecodeError, pydantic.ValidationError, UnicodeError, KeyError, TypeError):
            raise UsageError(f"{file} is damaged, or is not a recbench result.") from None

    @property
    def metric(self) -> str:
        """The metric that orders the board."""
        return next(iter(self.higher_is_better))

    @property
    def ranked(self) -> list[Row]:
        """The rows that have a figure for the first metric."""
        return [row for row in self.rows if row.metrics.get(self.metric) is not None]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def records(self) -> list[dict[str, Any]]:
        """The rows, flat: the columns of the CSV and of `to_frame`."""
        return [
            {
                "model": row.model,
                **({"aggregator": row.aggregator} if "aggregators" in self.experiment else {}),
                "status": row.status,
                **{name: row.metrics.get(name) for name in self.higher_is_better},
                **{
                    f"{name}_{end}": row.intervals.get(name, (None, None))[side]
                    for name in self.higher_is_better
                    for side, end in enumerate(("low", "high"))
                },
                "p_value": row.p_value,
                "tied": row.tied,
                "fit_seconds": row.fit_seconds,
                "predict_seconds": row.predict_seconds,
                "tuned": row.tuned,
                "tuned_specs": "; ".join(row.tuned_specs),
                "reason": row.reason,
            }
            for row in self.rows
        ]

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.records())

    def render(self, format: str = "table") -> str:
        """The board as table, json, csv, markdown, latex, html or svg."""
        from recbench.reports.formats import render

        return render([self], format)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from recbench.reports.html import fragment

        return fragment(self)
