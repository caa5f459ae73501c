"""The items from which a group's list is chosen, with every member's score for each."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.contracts.aggregator import Aggregator
from recbench.contracts.model import BLOCK_CELLS, runs
from recbench.data.events import Scale
from recbench.data.rows import Pairs
from recbench.ranking import outputs
from recbench.ranking.fitted import Fitted
from recbench.ranking.listing import Askers, lists_for, scores_of

POOL = 100
"""How many items each member brings to the pool."""
GROUP_SAMPLE = 100
"""How many members speak for a larger group."""
LARGE_GROUP = 20
"""Beyond this many members, a detected group's list may hold items that a few of them know."""
_LOWEST = 1e-3
_WIDEST_POOL = LARGE_GROUP * POOL


@dataclass(frozen=True)
class Pool:
    items: Array
    """In the order that breaks ties: by the members' average, then by the seed."""
    scores: Array
    """Members × items, on `scale`."""
    scale: Scale

    @classmethod
    def of(cls, items: Array, output: Array, scale: Scale | None, ties: Array) -> Self:
        """Ratings are kept, within their scale. Other scores are mapped to (0, 1], per member."""
        output = output.astype(np.float64)
        if scale is None and len(items):
            behind = output.max(axis=1, keepdims=True) - output
            output = 1 - (1 - _LOWEST) * behind / np.maximum(
                behind.max(axis=1, keepdims=True), 1e-300
            )
        order = np.lexsort((ties, output.mean(axis=0)))[::-1]
        return cls(items[order], outputs.clipped(output[:, order], scale), scale or (0.0, 1.0))

    def choose(self, aggregator: Aggregator, n: int) -> tuple[Array, Array]:
        """The columns of the group's list, and the group's scores for them."""
        if not (n and len(self.items)):
            return np.empty(0, int), np.empty(0)
        return aggregator.select(self.scores, self.scale, min(n, len(self.items)))


def speakers(groups: Sparse, rng: np.random.Generator) -> list[Array]:
    """Each group's members in order of code, or a sample of them."""
    members = np.split(groups.indices, groups.indptr[1:-1])
    return [
        np.sort(m if len(m) <= GROUP_SAMPLE else rng.choice(m, GROUP_SAMPLE, replace=False))
        for m in members
    ]


def known_items(groups: Sparse, seen: Sparse, share: float) -> Sparse:
    """Groups × items that a list must leave out."""
    known = groups @ seen
    sizes = np.repeat(np.diff(groups.indptr), np.diff(known.indptr))
    known.data[(sizes > LARGE_GROUP) & (known.data <= share * sizes)] = 0
    known.eliminate_zeros()
    return known


def pools(
    fitted: Fitted, members: Sequence[Array], known: Sparse, n: int, allowed: Array | None = None
) -> Iterator[Pool]:
    """The pool of each group in turn."""
    scale, ties = fitted.scale, fitted.ties
    for batch in _scored_together(fitted, members):
        team = [members[group] for group in batch]
        sizes = [len(users) for users in team]
        users, cuts = np.concatenate(team), np.cumsum(sizes)[:-1]
        askers, barred = _remembering(fitted, users), known[np.repeat(batch, sizes)]
        best = lists_for(fitted, askers, max(POOL, n), barred, allowed).items
        pooled = [np.unique(rows[rows >= 0]) for rows in np.split(best, cuts)]
        if scale is None:
            output = _score_blocks(fitted, askers, sizes, pooled)
        else:  # a re-ranker's `list_scores` are true ratings only near the top
            output = predict_blocks(fitted, team, pooled)
        for group, items, block in zip(team, pooled, output, strict=True):
            yield Pool.of(items, block, scale, ties.of(group[0], items))


def batches(members: Sequence[Array], n_items: int) -> list[Array]:
    """Runs of groups whose members' scores together fill about one block."""
    return runs(np.array([len(users) for users in members], int) * n_items, BLOCK_CELLS)


def _scored_together(fitted: Fitted, members: Sequence[Array]) -> list[Array]:
    """Batches, which are larger where the model has a cheaper way than to fill a block."""
    filling = batches(members, fitted.train.n_items)
    if len(filling) == 1:
        return filling
    scores = fitted.model.list_scores(np.repeat(members[0][:1], 2).astype(np.int32))
    fills = isinstance(scores, np.ndarray) and scores.strides[0] and not fitted.products
    return filling if fills else batches(members, min(_WIDEST_POOL, fitted.train.n_items))


def _remembering(fitted: Fitted, users: Array) -> Askers:
    """The scores that gave the members' best items are then read again for the pool."""
    users, cold, score, vectors = fitted.by_user(users)
    kept = functools.lru_cache(2)(lambda rows: score(np.array(rows)))
    vectors = vectors if fitted.products else None
    return Askers(users, cold, lambda rows: kept(tuple(rows.tolist())), vectors)


def _score_blocks(
    fitted: Fitted, askers: Askers, sizes: Sequence[int], items: Sequence[Array]
) -> list[Array]:
    """For each group, a members × items block of what lists are ranked by."""
    table = np.zeros((len(items), max(map(len, items))), np.int32)
    for row, own in zip(table, items, strict=True):
        row[: len(own)] = own
    scores = scores_of(fitted, askers, table := table.repeat(sizes, axis=0))
    if askers.cold.any():
        scores[askers.cold] = fitted.fallback[table[askers.cold]]
    blocks = np.split(scores, np.cumsum(sizes)[:-1])
    return [block[:, : len(own)] for block, own in zip(blocks, items, strict=True)]


def predict_blocks(fitted: Fitted, users: Sequence[Array], items: Sequence[Array]) -> list[Array]:
    """A users × items block for each pair of arrays, from one call to the model."""
    shapes = [(len(u), len(i)) for u, i in zip(users, items, strict=True)]
    pairs = Pairs(
        np.concatenate([np.repeat(u, width) for u, (_, width) in zip(users, shapes, strict=True)]),
        np.concatenate([np.tile(i, height) for i, (height, _) in zip(items, shapes, strict=True)]),
    )
    pieces = np.split(fitted.predict(pairs), np.cumsum(np.prod(shapes, axis=1))[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
