"""The tables behind a board: each unit's figures, every answer, and the held-out rows."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from recbench.arrays import Array
from recbench.results.board import Row
from recbench.results.scoring import Entry
from recbench.tasks.base import Exam, Survey, Task
from recbench.tasks.marking import Answers, Key, ListKey

Columns = dict[str, Any]


def parquet(parts: Iterable[Columns]) -> bytes:
    """One table of parts, in which a plain value stands for a column of it."""
    import pyarrow as pa
    from pyarrow.parquet import write_table

    tables = []
    for part in parts:
        size = max(len(column) for column in part.values() if isinstance(column, np.ndarray))
        filled = {
            k: v if isinstance(v, np.ndarray) else pa.repeat(v, size) for k, v in part.items()
        }
        tables += [pa.table(filled)] if size else []
    empty = pa.table({"model": pa.array([], pa.string())})
    write_table(
        pa.concat_tables(tables or [empty], promote_options="permissive"), buffer := io.BytesIO()
    )
    return buffer.getvalue()


def unit_scores(
    entries: Iterable[Entry], task: Task, surveys: Sequence[Survey]
) -> Iterator[Columns]:
    for entry in entries:
        statistics = {m: folds for m in task.metrics if (folds := entry.statistics(m))}
        for fold, survey in enumerate(surveys if statistics else ()):
            units = np.hstack([folds[fold] for folds in statistics.values()]).any(axis=1)
            with np.errstate(invalid="ignore", divide="ignore"):
                figures = {m.label: m.reduce(folds[fold][units]) for m, folds in statistics.items()}
            names = {task.unit: survey.names[units], "training_rows": survey.activity[units]}
            yield _heading(entry.row, fold) | names | figures


def answers(row: Row, fold: int, given: Answers, exam: Exam, task: Task) -> Iterator[Columns]:
    """One row's predictions and lists on one fold, in raw ids."""
    if exam.ratings and given.ratings is not None:
        truth = exam.ratings.truth
        asked = _asked(exam.ratings, slice(None), exam.ratings.units, exam, task)
        rated = {"item": truth.item_ids[truth.items], "prediction": given.ratings}
        yield _heading(row, fold) | asked | rated | {"rating": truth.values}
    if exam.lists and (marked := exam.lists.given(given)) and given.scores is not None:
        key, (items, hits) = exam.lists, marked
        readers, rows = np.unique(key.readers, return_index=True)
        places, ranks = np.nonzero(items[readers] >= 0)
        readers, rows = readers[places], rows[places]
        listed = {
            "rank": ranks + 1,
            "item": key.fold.train.item_ids[items[readers, ranks]],
            "score": given.scores[key.lists[readers], ranks],
            "hit": hits[readers, ranks] >= 0,
        }
        yield _heading(row, fold) | _asked(key, rows, key.units[readers], exam, task) | listed


def held_out(fold: int, exam: Exam, task: Task) -> Columns:
    """The test rows that count: for lists, the relevant ones."""
    key = exam.lists or exam.ratings
    assert key
    units = key.units[key.readers] if isinstance(key, ListKey) else key.units
    rows = {name: np.asarray(column) for name, column in key.truth.to_frame().items()}
    return {"fold": np.int16(fold + 1)} | rows | _asked(key, slice(None), units, exam, task)


def _heading(row: Row, fold: int) -> Columns:
    aggregator = {"aggregator": row.aggregator} if row.aggregator else {}
    return {"model": row.model, **aggregator, "fold": np.int16(fold + 1)}


def _asked(key: Key, rows: Array | slice, units: Array, exam: Exam, task: Task) -> Columns:
    """Whom some rows of the truth are about."""
    columns = {
        task.unit: exam.survey.names[units],
        "user": key.truth.user_ids[key.truth.users[rows]],
    }
    if task.sequential and isinstance(key, ListKey):
        columns["question"] = key.readers[rows] + 1
    return columns
