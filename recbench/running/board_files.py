"""The files that a finished board leaves in its folder."""

from collections.abc import Mapping, Sequence

from recbench.reports.formats import chart_files, render
from recbench.results import evidence
from recbench.results.board import Board
from recbench.results.files import RESULTS
from recbench.results.scoring import Entry, Result
from recbench.running.plan import Plan
from recbench.running.store import ANSWERS, HELD_OUT, PAGE, SCORES

Results = Mapping[str, Mapping[int, Result]]


def board_files(
    board: Board, plan: Plan, entries: Sequence[Entry], results: Results
) -> dict[str, bytes]:
    texts = {RESULTS: render([board], "json"), PAGE: render([board], "html"), **chart_files(board)}
    files = {name: text.encode() for name, text in texts.items()}
    scores = evidence.unit_scores(entries, plan.setting.task, plan.folds.surveys)
    kept = any(result.answers for folds in results.values() for result in folds.values())
    return (
        files
        | {SCORES: evidence.parquet(scores)}
        | (_answers(board, plan, results) if kept else {})
    )


def _answers(board: Board, plan: Plan, results: Results) -> dict[str, bytes]:
    task = plan.setting.task
    answers: list[evidence.Columns] = []
    held: list[evidence.Columns] = []
    for fold in range(len(plan.folds)):
        _, exam = plan.folds.posed(fold, plan.setting)
        held.append(evidence.held_out(fold, exam, task))
        for row in (row for row in board.rows if row.status == "ok"):
            if kept := results[row.model][fold].answers:
                given = kept[task.variants.index(row.aggregator)]
                answers += evidence.answers(row, fold, given, exam, task)
    return {ANSWERS: evidence.parquet(answers), HELD_OUT: evidence.parquet(held)}
