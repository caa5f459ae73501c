"""From the results of jobs to the rows of a leaderboard."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from recbench.arrays import Array
from recbench.compute.seeds import generator
from recbench.contracts.metric import Metric
from recbench.results.board import Figure, Row, Status, Trial
from recbench.results.statistics import LEVEL, Jackknife, resampling
from recbench.tasks.base import Survey
from recbench.tasks.marking import Answers, Marks

BANDS = {"0": 0, "1–4": 1, "5–19": 5, "20–49": 20, "50–199": 50, "200+": 200}
"""Each band of activity, with its lowest number of training rows."""


@dataclass(frozen=True)
class Result:
    """Of one model on one fold."""

    status: Status = "ok"
    reason: str | None = None
    marks: list[Marks] = field(default_factory=list)
    """For each of the task's variants."""
    answers: list[Answers] | None = None
    """Likewise, if they are kept."""
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    tuned_spec: str | None = None
    trials: list[Trial] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Entry:
    """A row, with what its figures came from."""

    row: Row
    marks: list[Marks]
    """For each fold."""

    def statistics(self, metric: Metric) -> list[Array] | None:
        """Each fold's, if the metric has them and gave a figure."""
        if self.row.metrics.get(metric.label) is None:
            return None
        folds = [marks.scores[metric.label].statistics for marks in self.marks]
        return [fold for fold in folds if fold is not None] or None


def entries(
    named: Row, results: Sequence[Result], metrics: Sequence[Metric], variants: Sequence[str | None]
) -> Iterator[Entry]:
    """One model's rows, which start as copies of `named`."""
    verdict = next((result for result in results if result.status != "ok"), None)
    for variant, aggregator in enumerate(variants):
        if verdict:
            yield Entry(
                replace(named, aggregator=aggregator, status=verdict.status, reason=verdict.reason),
                [],
            )
            continue
        marks = [result.marks[variant] for result in results]
        figures = {
            m.label: _mean([own.scores[m.label].value for own in marks if m.label in own.scores])
            for m in metrics
        }
        tuned_specs = [result.tuned_spec for result in results if result.tuned_spec]
        row = Row(
            **{k: getattr(named, k) for k in ("model", "resolved", "package", "version")},
            aggregator=aggregator,
            status="ok",
            remarks=list(dict.fromkeys(text for result in results for text in result.remarks)),
            metrics=figures,
            tuned=bool(tuned_specs),
            tuned_specs=tuned_specs,
            trials=[result.trials for result in results if result.trials],
            fit_seconds=_mean([result.fit_seconds for result in results]),
            predict_seconds=_mean([result.predict_seconds for result in results]),
        )
        if all(figure is None for figure in figures.values()):
            row.status, row.reason = "skipped", "none of the metrics gives a figure for it"
        yield Entry(row, marks)


def ranked(
    unranked: Sequence[Entry], metrics: Sequence[Metric], surveys: Sequence[Survey], seed: int
) -> list[Row]:
    """The rows, best first, with their intervals, tests and slices."""
    ordered = sorted(unranked, key=lambda entry: _place(entry.row, metrics[0]))
    _add_uncertainty(ordered, metrics, surveys, seed)
    _add_parts(ordered, metrics[0], surveys)
    return [entry.row for entry in ordered]


def _mean(values: Sequence[float | None]) -> float | None:
    mean = float(np.mean(np.array(values, float))) if values else math.nan
    return mean if math.isfinite(mean) else None


def _place(row: Row, metric: Metric) -> tuple[int, float]:
    figure = row.metrics.get(metric.label)
    if figure is None:
        return 1 + ("ok", "skipped", "failed").index(row.status), 0
    return 0, -figure if metric.higher_is_better else figure


def _add_uncertainty(
    ordered: Sequence[Entry], metrics: Sequence[Metric], surveys: Sequence[Survey], seed: int
) -> None:
    method = resampling([survey.members for survey in surveys], generator(seed, "intervals"))
    contenders = []
    for entry in ordered:
        for metric in metrics:
            folds = entry.statistics(metric)
            replicates = method.replicates(metric, folds) if folds else None
            if replicates is not None and np.isfinite(replicates).any():
                entry.row.intervals[metric.label] = method.interval(replicates)
                if metric is metrics[0]:
                    contenders.append((entry.row, replicates))
    if len(contenders) > 1:
        figures = np.array([row.metrics[metrics[0].label] for row, _ in contenders])
        p_values = method.p_values(figures, np.array([draws for _, draws in contenders]))
        for (row, _), p_value in zip(contenders[1:], p_values.tolist(), strict=True):
            row.p_value, row.tied = p_value, p_value >= LEVEL


def _add_parts(ordered: Sequence[Entry], metric: Metric, surveys: Sequence[Survey]) -> None:
    members = [survey.members for survey in surveys]
    together, apart = Jackknife(members), [Jackknife([fold]) for fold in members]
    bands = [np.digitize(survey.activity, list(BANDS.values())) - 1 for survey in surveys]
    for entry in ordered:
        row, folds = entry.row, entry.statistics(metric)
        if not folds:
            if row.metrics.get(metric.label) is not None:
                row.by_fold = [Figure(marks.scores[metric.label].value) for marks in entry.marks]
            continue
        row.by_fold = [own.figure(metric, [fold]) for own, fold in zip(apart, folds, strict=True)]
        for name in dict.fromkeys(name for marks in entry.marks for name in marks.slices):
            parts = [m.slices.get(name, 0 * f) for m, f in zip(entry.marks, folds, strict=True)]
            row.slices[name] = together.figure(metric, parts)
        for band in np.unique(np.concatenate(bands)):
            parts = [f * (own == band)[:, None] for f, own in zip(folds, bands, strict=True)]
            if (figure := together.figure(metric, parts)).value is not None:
                name = list(BANDS)[band]
                row.activity[name], row.by_activity[name] = figure, figure.value
