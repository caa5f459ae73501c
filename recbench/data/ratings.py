"""The data that models see: `Ratings` to learn from, and `Pairs` to predict."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from recbench.arrays import Array, Sparse

if TYPE_CHECKING:
    import pandas as pd

Scale: TypeAlias = tuple[float, float]

_PER_ROW = {
    "users": np.int32,
    "items": np.int32,
    "values": np.float32,
    "times": np.float64,
    "weights": np.float32,
    "folds": np.int16,
}


class _Columns:
    """Read-only columns of one length."""

    users: Array

    def __post_init__(self) -> None:
        for name, column in self._columns().items():
            frozen = np.ascontiguousarray(column, _PER_ROW[name]).view()
            frozen.flags.writeable = False
            object.__setattr__(self, name, frozen)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self.users)

    def _columns(self) -> dict[str, Array]:
        return {k: v for k in _PER_ROW if (v := getattr(self, k, None)) is not None}

    def replace(self, **changes: Any) -> Self:
        """A copy with other values for some fields."""
        return replace(self, **changes)  # type: ignore[type-var]

    def take(self, rows: Array | slice) -> Self:
        """Some of the rows, chosen by a mask, indices or a slice. Codes keep their meaning."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return self.replace(**{name: column[rows] for name, column in self._columns().items()})


@dataclass(frozen=True, eq=False)
class Pairs(_Columns):
    """Users and items, as codes, without values. A time of NaN is unknown."""

    users: Array
    items: Array
    times: Array | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(_Columns):
    """One row for each (user, item). Codes cover the whole dataset, so some may have no row."""

    users: Array
    items: Array
    values: Array
    user_ids: Array
    """The raw id behind each code."""
    item_ids: Array
    times: Array | None = None
    """Seconds."""
    weights: Array | None = None
    declared_scale: Scale | None = None
    implicit: bool = False
    """The data has no ratings, so every value is 1."""
    titles: Array | None = None
    """One for each item code."""
    folds: Array | None = None
    """The dataset's own folds: the one that tests each row, from 0, or -1 for none."""
    groups: Mapping[str, list[str]] | None = None
    """The dataset's own groups: the raw ids of each one's members."""
    name: str = "ratings"
    notes: tuple[str, ...] = ()
    """How the source was understood, and what was dropped."""

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @cached_property
    def scale(self) -> Scale:
        """The declared scale, or else the range of these rows."""
        return self.declared_scale or (float(self.values.min()), float(self.values.max()))

    @cached_property
    def user_counts(self) -> Array:
        return np.bincount(self.users, minlength=self.n_users)

    @cached_property
    def item_counts(self) -> Array:
        return np.bincount(self.items, minlength=self.n_items)

    @property
    def timed(self) -> bool:
        """Whether every row has a time."""
        return self.times is not None and not np.isnan(self.times).any()

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.users, self.items, self.times)

    def is_cold(self, pairs: Pairs) -> Array:
        """Which pairs have a user or an item without a row here."""
        return np.asarray(
            (self.user_counts[pairs.users] == 0) | (self.item_counts[pairs.items] == 0)
        )

    def matrix(self, values: Array | None = None) -> Sparse:
        """The users × items CSR matrix of the ratings, or of other per-row `values`."""
        from scipy.sparse import csr_array

        data = self.values if values is None else np.asarray(values, np.float32)
        return csr_array((data, (self.users, self.items)), shape=(self.n_users, self.n_items))

    def transposed(self) -> Ratings:
        """The same rows, with users and items in each other's place."""
        swapped = {"users": self.items, "items": self.users}
        return self.replace(**swapped, user_ids=self.item_ids, item_ids=self.user_ids, titles=None)

    def as_interactions(self) -> Ratings:
        """The same rows, each with the value 1."""
        if self.implicit:
            return self
        return self.replace(values=np.ones_like(self.values), declared_scale=None, implicit=True)

    def standardised(self) -> tuple[Ratings, float, float]:
        """These ratings with mean 0 and deviation 1, then the mean and deviation that they had."""
        mean = float(self.values.mean(dtype=np.float64))
        centred = self.values - np.float32(mean)
        deviation = float(np.sqrt(np.square(centred, dtype=np.float64).mean()))
        values = centred / np.float32(deviation or 1)
        return self.replace(values=values, declared_scale=None), mean, deviation

    def noting(self, note: str) -> Ratings:
        return self.replace(notes=(*self.notes, note))

    def digest(self) -> str:
        """A hash of all that a result can depend on."""
        digest = hashlib.sha256(repr((self.declared_scale, self.implicit, self.groups)).encode())
        for column in self._columns().values():
            digest.update(column.data)
        for ids in (self.user_ids, self.item_ids):
            digest.update("\0".join(map(str, ids.tolist())).encode())
        return digest.hexdigest()

    def to_frame(self) -> pd.DataFrame:
        """The rows, with raw ids."""
        import pandas as pd

        columns = {
            "user": self.user_ids[self.users],
            "item": self.item_ids[self.items],
            "rating": None if self.implicit else self.values,
            "time": self.times,
        }
        return pd.DataFrame({k: v for k, v in columns.items() if v is not None})

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self):,} rows, {self.n_users:,} users, {self.n_items:,} items>"
