"""A run's results, kept in step with its folder."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from recbench.messages import UsageError, count, notice
from recbench.results.provenance import versions
from recbench.results.scoring import Result
from recbench.running.identity import fingerprint
from recbench.running.plan import Plan
from recbench.running.roster import Entrant
from recbench.running.saved_jobs import job_name, packed, unpacked
from recbench.running.store import Manifest, Store
from recbench.tasks.base import Exam


class Ledger:
    """A job is known by its data and protocol, their code, and its model's fingerprint."""

    def __init__(self, store: Store, plan: Plan, protocol: Mapping[str, Any]) -> None:
        self.store, self.plan = store, plan
        task, e = plan.setting.task, plan.experiment
        self.marking = fingerprint(task.metrics)
        self.rules = fingerprint(
            {name: value for name, value in protocol.items() if name != "metrics"},
            [plan.setting.splitter, *task.components(), task.metrics[0] if e.tune else None],
            [(survey.members.indptr, survey.members.indices) for survey in plan.folds.surveys],
            versions(),
        )

    def refuse_other_protocol(self, earlier: Manifest, protocol: Mapping[str, Any]) -> None:
        differing = [
            name for name, value in protocol.items() if earlier.protocol.get(name) != value
        ]
        if differing == ["metrics"] and earlier.keeps_answers:
            return
        if differing:
            hint = " Metrics can be added only after --keep-answers." * (differing == ["metrics"])
            raise UsageError(
                f"Cannot resume: the results in {self.store.folder} differ from this run in their "
                f"{' and '.join(differing)}. Choose another folder.{hint}"
            )

    def save(self, entrant: Entrant, fold: int, result: Result) -> None:
        self.store.write({self._name(entrant, fold): packed(result, self.marking)})

    def restored(
        self, entrants: Mapping[str, Entrant], earlier: Manifest | None, keeps_answers: bool
    ) -> dict[str, dict[int, Result]]:
        """The saved jobs that still hold. It says which rows those are, and which are stale."""
        results: dict[str, dict[int, Result]] = {label: {} for label in entrants}
        for fold in range(len(self.plan.folds)):
            posed = cache(partial(self._exam, fold))
            for label, entrant in entrants.items():
                if result := self._load(entrant, fold, posed, keeps_answers):
                    results[label][fold] = result
        for label in self.store.scored() & entrants.keys():
            if not (entrants[label].model or results[label]):
                raise UsageError(
                    f"Cannot resume: {label} has no saved jobs that still hold, and is not "
                    "installed. Name it again, or choose another folder."
                )
        self._tell(results, entrants, [row.model for row in earlier.rows] if earlier else [])
        return results

    def _load(
        self, entrant: Entrant, fold: int, exam: Callable[[], Exam], keeps_answers: bool
    ) -> Result | None:
        """Kept answers are marked anew if the metrics have changed."""
        content = self.store.read(self._name(entrant, fold))
        if not (saved := content and unpacked(content)):
            return None
        result, marking = saved
        if marking == self.marking:
            return None if keeps_answers and entrant.model and not result.answers else result
        if not result.answers or not all(map(exam().is_answered_by, result.answers)):
            return None
        result = replace(result, marks=[exam().mark(variant) for variant in result.answers])
        self.save(entrant, fold, result)
        return result

    def _exam(self, fold: int) -> Exam:
        return self.plan.folds.posed(fold, self.plan.setting)[1]

    def _name(self, entrant: Entrant, fold: int) -> str:
        return job_name(fingerprint(self.rules, entrant.identity.fingerprint), fold)

    def _tell(
        self,
        results: Mapping[str, Mapping[int, Result]],
        entrants: Mapping[str, Entrant],
        before: list[str],
    ) -> None:
        if reused := [label for label in results if results[label]]:
            jobs = count(sum(map(len, results.values())), "saved job")
            notice(f"Reused {jobs}, of {', '.join(reused)}.")
        if unchecked := [label for label in reused if not entrants[label].model]:
            notice(f"Kept as saved, since their code was not named again: {', '.join(unchecked)}.")
        if stale := [label for label in before if not results[label]]:
            notice(f"Running again, as changed or unfinished: {', '.join(stale)}.")
