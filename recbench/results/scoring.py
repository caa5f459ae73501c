"""From the results of jobs to a leaderboard."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recbench.arrays import Array
from recbench.compute.seeds import generator
from recbench.contracts.metric import Metric
from recbench.results.leaderboard import DatasetSize, Leaderboard, Row
from recbench.results.provenance import machine, versions
from recbench.results.statistics import LEVEL, Bootstrap
from recbench.running.job import Result
from recbench.running.plan import Plan

BANDS = {"0": 0, "1–4": 1, "5–19": 5, "20–49": 20, "50–199": 50, "200+": 200}
"""Each band of activity, with its lowest number of training rows."""


@dataclass
class _Entry:
    row: Row
    statistics: dict[str, list[Array]]
    """For each metric that has them, every fold's."""


def leaderboard(
    plan: Plan,
    results: Mapping[str, list[Result]],
    specs: Mapping[str, str],
    setup: Mapping[str, str | int],
) -> Leaderboard:
    task, ratings = plan.task, plan.folds.ratings
    entries = sorted(_entries(plan, results, specs), key=lambda e: _place(e.row, task.metrics[0]))
    _add_uncertainty(plan, entries)
    for entry in entries:
        if folds := entry.statistics.get(task.metrics[0].label):
            entry.row.by_activity = _by_activity(plan, task.metrics[0], folds)
    return Leaderboard(
        dataset=DatasetSize(
            ratings.name, len(ratings), ratings.n_users, ratings.n_items, plan.protocol["data"]
        ),
        higher_is_better={metric.label: metric.higher_is_better for metric in task.metrics},
        unit=task.unit,
        rows=[entry.row for entry in entries],
        folds=[survey.counts for survey in plan.surveys],
        experiment=plan.experiment.settings(),
        protocol=plan.protocol,
        versions=versions(),
        machine={**machine(), **setup},
    )


def unit_scores(plan: Plan, results: Mapping[str, list[Result]]) -> bytes:
    """Parquet with each user's or group's own figures, for every row and fold."""
    import pyarrow as pa
    from pyarrow import parquet

    metrics, tables = plan.task.metrics, []
    names = [pa.array(survey.names) for survey in plan.surveys]
    for entry in _entries(plan, results, dict.fromkeys(results, "")):
        for fold, survey in enumerate(plan.surveys if entry.statistics else ()):
            statistics = {label: folds[fold] for label, folds in entry.statistics.items()}
            units = np.flatnonzero(np.hstack(list(statistics.values())).any(axis=1))
            columns = {"model": pa.repeat(entry.row.model, len(units))}
            if entry.row.aggregator:
                columns["aggregator"] = pa.repeat(entry.row.aggregator, len(units))
            columns["fold"] = np.full(len(units), fold + 1, np.int16)
            columns[plan.task.unit] = names[fold].take(units)
            columns["training_rows"] = survey.activity[units]
            with np.errstate(invalid="ignore", divide="ignore"):
                for metric in (m for m in metrics if m.label in statistics):
                    columns[metric.label] = metric.reduce(statistics[metric.label][units])
            tables.append(pa.table(columns))
    buffer = io.BytesIO()
    empty = pa.table({"model": pa.array([], pa.string())})
    parquet.write_table(pa.concat_tables(tables or [empty], promote_options="default"), buffer)
    return buffer.getvalue()


def _entries(
    plan: Plan, results: Mapping[str, list[Result]], specs: Mapping[str, str]
) -> list[_Entry]:
    entries = []
    for label, folds in results.items():
        verdict = next((result for result in folds if result.status != "ok"), folds[0])
        for variant, aggregator in enumerate(plan.task.variants):
            row = Row(
                model=label,
                aggregator=aggregator,
                status=verdict.status,
                reason=verdict.reason,
                resolved=specs[label],
            )
            entries.append(_Entry(row, {}))
            if verdict.status == "ok":
                _fill(entries[-1], plan, folds, variant)
    return entries


def _fill(entry: _Entry, plan: Plan, folds: list[Result], variant: int) -> None:
    row = entry.row
    row.fit_seconds = float(np.mean([result.fit_seconds for result in folds]))
    row.predict_seconds = float(np.mean([result.predict_seconds for result in folds]))
    row.tuned_specs = [result.tuned_spec for result in folds if result.tuned_spec]
    row.tuned = bool(row.tuned_specs)
    for label in (metric.label for metric in plan.task.metrics):
        scores = [
            result.scores[variant][label] for result in folds if label in result.scores[variant]
        ]
        figure = float(np.mean([score.value for score in scores])) if scores else math.nan
        row.metrics[label] = figure if math.isfinite(figure) else None
        statistics = [score.statistics for score in scores if score.statistics is not None]
        if statistics and math.isfinite(figure):
            entry.statistics[label] = statistics
    if all(figure is None for figure in row.metrics.values()):
        row.status, row.reason = "skipped", "none of the metrics gives a figure for it"


def _place(row: Row, metric: Metric) -> tuple[int, float]:
    figure = row.metrics.get(metric.label)
    if figure is None:
        return 1 + ("ok", "skipped", "failed").index(row.status), 0
    return 0, -figure if metric.higher_is_better else figure


def _add_uncertainty(plan: Plan, entries: list[_Entry]) -> None:
    bootstrap = Bootstrap(
        np.any([_padded(survey.tested, plan) for survey in plan.surveys], axis=0),
        generator(plan.experiment.seed, "intervals"),
    )
    first = plan.task.metrics[0]
    contenders = []
    for entry in entries:
        for metric in (m for m in plan.task.metrics if m.label in entry.statistics):
            replicates = bootstrap.replicates(metric, entry.statistics[metric.label])
            if replicates is not None and np.isfinite(replicates).any():
                entry.row.intervals[metric.label] = bootstrap.interval(replicates)
                if metric is first:
                    contenders.append((entry.row, replicates))
    if len(contenders) > 1:
        figures = np.array([row.metrics[first.label] for row, _ in contenders])
        p_values = bootstrap.p_values(figures, np.array([draws for _, draws in contenders]))
        for (row, _), p_value in zip(contenders[1:], p_values.tolist(), strict=True):
            row.p_value, row.tied = p_value, p_value >= LEVEL


def _padded(tested: Array, plan: Plan) -> Array:
    """Folds may differ in how many groups they have."""
    return np.pad(tested, (0, max(len(survey.tested) for survey in plan.surveys) - len(tested)))


def _by_activity(plan: Plan, metric: Metric, folds: list[Array]) -> dict[str, float]:
    totals = np.zeros((len(BANDS), folds[0].shape[1]))
    for survey, statistics in zip(plan.surveys, folds, strict=True):
        bands = np.digitize(survey.activity, list(BANDS.values())) - 1
        totals += np.column_stack(
            [np.bincount(bands, column, len(BANDS)) for column in statistics.T]
        )
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = metric.reduce(totals).tolist()
    return {band: f for band, f in zip(BANDS, figures, strict=True) if math.isfinite(f)}
