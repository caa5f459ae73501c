"""One side of the data: the users, or the items."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.data.attributes import Attributes
from recbench.data.ids import Index, codes_of, joined

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Entities:
    """The raw id behind each code, and the tables that describe them."""

    ids: Array
    tables: tuple[Attributes, ...] = ()
    spare: bool = False
    """Whether the last code stands for whoever is unknown. Its id means nothing."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def named(self) -> Array:
        """The ids, less the spare."""
        return self.ids[:-1] if self.spare else self.ids

    def codes(self, wanted: Iterable[object]) -> Array:
        """The code of each raw id, or -1."""
        return self._index.codes(wanted)

    def catalogue(self, codes: Array, extra: Array | None = None) -> tuple[Entities, Array]:
        """Those of `codes`, those that a table lists, any `extra` ones, and a spare.

        No trace is left of any other, so a model cannot learn that it will exist. It also returns
        the new code of each old one.
        """
        ids, renumbered = self.ids[codes], np.full(len(self), -1, np.int32)
        renumbered[codes] = np.arange(len(codes))
        described = list(zip(self.tables, self._rows, strict=True))
        for table, rows in described:
            if table.listed:
                places, ids = joined(ids, table.ids)
                renumbered[rows >= 0] = places[rows[rows >= 0]]
        if extra is not None:
            renumbered[extra], ids = joined(ids, self.ids[extra])
            codes = np.concatenate([codes, np.setdiff1d(extra, codes)])
        tables = [t if t.listed else t.take(rows[codes][rows[codes] >= 0]) for t, rows in described]
        renumbered[renumbered < 0] = len(ids)
        spare = np.array([""], object) if ids.dtype == object else np.zeros(1, ids.dtype)
        return Entities(np.concatenate([ids, spare]), tuple(tables), spare=True), renumbered

    def titles_only(self) -> Entities:
        return replace(self, tables=tuple(t.titles_only() for t in self.tables if t.title))

    @property
    def described(self) -> bool:
        """Whether there are attributes for a model to use."""
        return any(table.informative for table in self.tables)

    @cached_property
    def titles(self) -> Array | None:
        """One for each code, if a table has them. An earlier table comes first."""
        titles = None
        for table, rows in zip(self.tables, self._rows, strict=True):
            if table.title:
                own = np.append(table.columns[table.title].values, "")[rows]
                titles = own if titles is None else np.where(titles == "", own, titles)
        return titles

    @cached_property
    def features(self) -> Sparse:
        """Codes × features, in float32. A code that no table describes has an empty row."""
        from scipy import sparse

        blocks = [sparse.csr_array((len(self), 0), dtype=np.float32)]
        for table, rows in zip(self.tables, self._rows, strict=True):
            blank = sparse.csr_array((1, table.features.shape[1]), dtype=np.float32)
            blocks.append(sparse.vstack([table.features, blank], "csr")[rows])
        return sparse.csr_array(sparse.hstack(blocks, "csr"))

    def to_frame(self) -> pd.DataFrame:
        """The attributes, with one row for each code."""
        import pandas as pd

        parts = [
            pd.DataFrame({k: list(c.values) for k, c in table.columns.items()})
            .reindex(rows)
            .reset_index(drop=True)
            for table, rows in zip(self.tables, self._rows, strict=True)
        ]
        return pd.concat([pd.DataFrame(index=range(len(self))), *parts], axis=1)

    @cached_property
    def _index(self) -> Index:
        return Index(self.named)

    @cached_property
    def _rows(self) -> list[Array]:
        """Each code's row in each table, or -1."""
        found = (codes_of(self.named.tolist(), table.ids) for table in self.tables)
        return [np.pad(rows, (0, int(self.spare)), constant_values=-1) for rows in found]
