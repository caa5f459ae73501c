"""Aggregating and scoring one part of the rows at a time, with the code that one machine uses."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

import recbench
from recbench import Array

LIST_SCHEMA = "g long, rank long, i long, score double"
SUMS_SCHEMA = "metric string, sums array<double>"


def group_list(
    rows: pa.Table,
    column: str,
    aggregator: recbench.Aggregator,
    scale: recbench.Scale,
    n: int,
    seed: int,
) -> pa.Table:
    """One group's list, from every sampled member's prediction for every candidate."""
    group = rows["g"][0].as_py()
    rows = rows.sort_by([("u", "ascending"), ("i", "ascending")])
    items = np.unique(rows["i"].to_numpy()).astype(np.int64)
    ties = np.random.default_rng([seed, group]).permutation(len(items))
    pool = recbench.Pool.of(items, rows[column].to_numpy().reshape(-1, len(items)), scale, ties)
    columns, scores = pool.choose(aggregator, n)
    ranks, scores = np.arange(len(columns)) + 1, scores.astype(np.float64)
    return pa.table(
        {"g": np.full(len(ranks), group), "rank": ranks, "i": pool.items[columns], "score": scores}
    )


def error_sums(
    batches: Iterator[pa.RecordBatch],
    column: str,
    metrics: Sequence[recbench.Metric],
    scale: recbench.Scale,
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        predicted, actual = np.clip(batch[column].to_numpy(), *scale), batch["r"].to_numpy()
        outcome = recbench.Predictions(np.zeros(len(batch), int), 1, predicted, actual)
        yield from _sums(metrics, outcome).to_batches()


def list_sums(
    tested: pa.Table, listed: pa.Table, metrics: Sequence[recbench.Metric], n: int
) -> pa.Table:
    """One group's list against each member's own test items."""
    if not len(tested):
        return _sums([], None)
    _, members, relevant = np.unique(
        tested["u"].to_numpy(), return_inverse=True, return_counts=True
    )
    items = np.full(n, -1)
    items[listed["rank"].to_numpy() - 1] = listed["i"].to_numpy()
    hits = np.zeros((len(relevant), n), bool)
    rows, ranks = np.nonzero(tested["i"].to_numpy()[:, None] == items)
    hits[members[rows], ranks] = True
    lists: Array = np.broadcast_to(items, hits.shape)
    return _sums(
        metrics, recbench.Lists(np.zeros(len(hits), int), 1, lists, hits, relevant, np.empty(0))
    )


def _sums(metrics: Sequence[Any], outcome: object) -> pa.Table:
    rows = [{"metric": m.label, "sums": m.statistics(outcome)[0].tolist()} for m in metrics]
    return pa.Table.from_pylist(
        rows, pa.schema({"metric": pa.string(), "sums": pa.list_(pa.float64())})
    )
