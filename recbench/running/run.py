"""Running a plan's jobs, those that a store does not hold already."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from recbench.compute.resources import cores
from recbench.contracts.engine import Engine, Limits
from recbench.contracts.model import Model
from recbench.data.summary import summary
from recbench.messages import UsageError, notice
from recbench.registry.registry import Registry
from recbench.results.leaderboard import Leaderboard
from recbench.results.scoring import leaderboard, unit_scores
from recbench.running.job import Job, Result
from recbench.running.plan import Plan, labelled
from recbench.running.progress import progress
from recbench.running.store import PAGE, RESULTS, SCORES, Store


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the rows that were done."""

    def __init__(self, board: Leaderboard) -> None:
        super().__init__(f"{len(board.rows)} rows were done; they are in this exception's `board`")
        self.board = board


class Run:
    def __init__(self, plan: Plan, store: Store | None, registry: Registry) -> None:
        self.plan, self.store = plan, store
        self.models: dict[str, Model] = {}
        self.specs = store.earlier_models(plan.protocol) if store else {}
        for label in self.specs:
            with suppress(UsageError):  # a class from a script lives on in its saved jobs alone
                self.models[label] = registry.build(Model, label)
        self.models |= plan.models
        if not (self.models or self.specs):
            self.models = labelled(Model, plan.task.default_models, registry)
        self.specs |= {label: str(model.spec(full=True)) for label, model in self.models.items()}
        self.results: dict[str, dict[int, Result]] = {label: {} for label in self.specs}
        self.experiment = replace(plan.experiment, models=tuple(self.specs))
        if store:
            self._restore(store)

    def finish(self, engine: Engine, limits: Limits, threads: int | None) -> Leaderboard:
        total = len(self.specs) * len(self.plan.folds)
        # Not a function of --jobs, since BLAS may round differently on another number of threads.
        threads = threads or max(1, cores() // total)
        notice(summary(self.plan.folds.ratings))
        try:
            with (
                progress("Running jobs", total) as advance,
                closing(engine.run(self._missing(threads), self.plan.folds, limits)) as finished,
            ):
                advance(sum(map(len, self.results.values())))
                for job, result in finished:
                    self._record(job, result)
                    advance(1)
        except KeyboardInterrupt:
            raise Interrupted(self._board(engine, threads)) from None
        board = self._board(engine, threads)
        if self.store:
            pages = {RESULTS: board.render("json").encode(), PAGE: board.render("html").encode()}
            self.store.write({SCORES: unit_scores(self.plan, self._done()), **pages})
        return board

    def _restore(self, store: Store) -> None:
        if not store.has_jobs and (lost := sorted(self.specs.keys() - self.models.keys())):
            raise UsageError(f"Cannot resume: {lost[0]} has no saved jobs, and is not installed.")
        self.experiment = store.begin(self.experiment, self.plan.protocol, self.specs)
        for label, spec in self.specs.items():
            for fold in range(len(self.plan.folds)):
                if result := store.load(spec, label, fold):
                    self.results[label][fold] = result

    def _missing(self, threads: int) -> Iterator[Job]:
        """Made one at a time, so that a model's first failure spares its other folds."""
        plan, e = self.plan, self.experiment
        for label, results in self.results.items():
            model = self.models.get(label)
            for fold in range(len(plan.folds)):
                if fold in results or _has_failed(results):
                    continue
                if model is None:
                    results[fold] = Result("failed", "is not installed; name it again to resume it")
                elif reason := plan.task.refusal(model):
                    results[fold] = Result("skipped", reason)
                else:
                    validation = plan.splitter.validation()
                    yield Job(label, model, fold, plan.task, validation, e.seed, e.tune, threads)

    def _record(self, job: Any, result: Result | Exception) -> None:
        if isinstance(result, Exception):
            result = Result("failed", str(result))
        self.results[job.label][job.fold] = result
        if self.store and result.status == "ok":
            self.store.save(self.specs[job.label], job.label, job.fold, result)

    def _done(self) -> dict[str, list[Result]]:
        return {
            label: [results[fold] for fold in sorted(results)]
            for label, results in self.results.items()
            if len(results) == len(self.plan.folds) or _has_failed(results)
        }

    def _board(self, engine: Engine, threads: int) -> Leaderboard:
        plan = replace(self.plan, experiment=self.experiment)
        return leaderboard(
            plan, self._done(), self.specs, {"engine": engine.name, "threads": threads}
        )


def _has_failed(results: dict[int, Result]) -> bool:
    return any(result.status != "ok" for result in results.values())
