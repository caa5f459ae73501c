"""One model on one fold."""

from contextlib import suppress
from dataclasses import dataclass, replace

from recbench.compute.phases import clock, phase
from recbench.compute.resources import using_threads
from recbench.contracts.model import Model
from recbench.contracts.splitter import Split
from recbench.data.events import Events
from recbench.data.filters import Filters
from recbench.messages import Skip, explain
from recbench.results.scoring import Result
from recbench.running.tuning import tuned
from recbench.running.warm_up import made_up
from recbench.tasks.base import Exam, Survey
from recbench.tasks.folds import Fold
from recbench.tasks.setting import Setting


@dataclass(frozen=True)
class Folds:
    """The data of an experiment, split once for all its jobs."""

    rows: Events
    filters: Filters | None
    """Those that are left for each fold to apply."""
    splits: list[Split]
    surveys: list[Survey]

    def __len__(self) -> int:
        return len(self.splits)

    def posed(self, index: int, setting: Setting) -> tuple[Fold, Exam]:
        fold = setting.fold(self.rows, self.splits[index], self.filters)
        return fold, setting.task.exam(fold, setting.seed, self.surveys[index])


@dataclass(frozen=True)
class Job:
    label: str
    model: Model
    fold: int
    setting: Setting
    trials: int
    threads: int
    keeps_answers: bool

    def __call__(self, folds: Folds) -> Result:
        try:
            fold, exam = folds.posed(self.fold, self.setting)
            with using_threads(1):
                self._warm_up(fold)
            # Entered anew, since the warm-up has loaded the libraries that the model needs.
            with using_threads(self.threads), phase("running"):
                search = tuned(self.model, self.setting, fold.train, self.trials)
                result = self._run(search.winner or self.model, fold, exam)
        except Skip as skip:
            return Result("skipped", explain(skip))
        except (Exception, SystemExit) as error:
            return Result("failed", explain(error))
        remarks = (
            self.setting.task.remark(self.model),
            search.failure and f"is not tuned: {search.failure}",
        )
        return replace(
            result,
            tuned_spec=str(search.winner) if search.winner else None,
            trials=search.trials,
            remarks=list(filter(None, remarks)),
        )

    def _run(self, model: Model, fold: Fold, exam: Exam) -> Result:
        started = clock()
        fitted = self.setting.fit(model, fold.train)
        ready = clock()
        answers = exam.ask(fitted)
        seconds = clock() - ready
        return Result(
            marks=[exam.mark(variant) for variant in answers],
            answers=answers if self.keeps_answers else None,
            fit_seconds=ready - started,
            predict_seconds=seconds,
        )

    def _warm_up(self, like: Fold) -> None:
        """Import and compile on a few made-up rows, outside the timer."""
        with suppress(Exception):  # the real fit will tell what is wrong
            fold = self.setting.fold(*made_up(like.train))
            self._run(self.model, fold, self.setting.task.rehearsed().exam(fold, 0))
