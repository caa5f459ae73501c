"""Raw ids, and when two of them are the same."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from recbench.arrays import Array


def id_text(raw: object) -> str:
    """An id as text, without the differences that nobody can see."""
    return unicodedata.normalize("NFC", str(raw).strip().replace("\xa0", " "))


class Index:
    """Finds the codes of raw ids. The number 7 finds the id `7`, and the other way round."""

    def __init__(self, ids: Array) -> None:
        self._codes = dict(zip(map(str, ids.tolist()), range(len(ids)), strict=True))

    def codes(self, wanted: Iterable[object]) -> Array:
        """The code of each, or -1."""
        return np.array([self._codes.get(id_text(raw), -1) for raw in wanted], np.int32)


def codes_of(wanted: Iterable[object], ids: Array) -> Array:
    """The place of each raw id among `ids`, or -1."""
    return Index(ids).codes(wanted)


def joined(ids: Array, others: Array) -> tuple[Array, Array]:
    """The codes of `others`, and `ids` with the new ones among them added."""
    codes = codes_of(others.tolist(), ids)
    new = codes < 0
    codes[new] = len(ids) + np.arange(new.sum())
    if not new.any():
        return codes, ids
    if ids.dtype != others.dtype:
        ids, others = (side.astype(str).astype(object) for side in (ids, others))
    return codes, np.concatenate([ids, others[new]])
