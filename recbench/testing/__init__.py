"""Conformance checks for plugins, behind `recbench check` and for pytest:

@pytest.mark.parametrize("check", recbench.testing.checks("damped-mean"), ids=str)
def test_conforms(check):
    check()
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from unittest import SkipTest

import hypothesis
from hypothesis import strategies

from recbench.compute.resources import using_threads
from recbench.contracts.component import Component
from recbench.messages import Skip, UsageError, explain, suggestion
from recbench.registry.local_files import LOCAL_SPEC
from recbench.registry.registry import KINDS, Registry
from recbench.testing import model_checks, other_checks
from recbench.testing.examples import LARGE, Example, examples

CHECKS: dict[str, list[Callable[[Any, Example], None]]] = {
    "model": model_checks.CHECKS,
    **other_checks.CHECKS,
}
_ONCE = ("dataset", "engine")
"""Their checks need no example."""


@dataclass(frozen=True)
class Check:
    """One named property of one component. Calling it raises with the smallest failing example."""

    component: Component
    holds: Callable[[Any, Example], None]
    examples: int

    def __str__(self) -> str:
        return self.holds.__name__

    def __call__(self) -> None:
        if reason := self.component.waives.get(str(self)):
            raise SkipTest(f"waived: {reason}")
        failures: list[tuple[Example, Exception]] = []

        def attempt(example: Example) -> None:
            try:
                self.holds(self.component.fresh(), example)
            except Skip:
                return
            except Exception as error:
                failures.append((example, error))
                raise

        @hypothesis.settings(
            max_examples=1 if self.component.kind in _ONCE else self.examples,
            deadline=None,
            database=None,
            derandomize=True,
            report_multiple_bugs=False,
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(strategies.just(None) if self.component.kind in _ONCE else examples())
        def search(example: Example) -> None:
            attempt(example)

        try:
            with using_threads(1):
                search()
                if self.component.kind == "model":
                    attempt(LARGE)  # some code runs only with enough rows
        except Exception:
            if not failures:
                raise
            example, error = failures[-1]
            problem = str(error) if isinstance(error, AssertionError) else explain(error)
            raise AssertionError(
                f"{problem}\nThe smallest example:\n{example}" if example else problem
            ) from error


def checks(component: object, *, examples: int = 20, plugins: Sequence[object] = ()) -> list[Check]:
    """The checks for a spec, a class or an instance of any kind.

    Where two kinds share a name, a spec says which: `grouping:random`.
    """
    built = _build(component, Registry(plugins))
    return [Check(built, holds, examples) for holds in CHECKS[built.kind]]


@dataclass(frozen=True)
class Verdict:
    check: str
    status: Literal["ok", "failed", "waived"]
    detail: str = ""


def verdicts(component: object, **options: Any) -> Iterator[Verdict]:
    """Run every check."""
    for check in checks(component, **options):
        try:
            check()
        except SkipTest as waiver:
            yield Verdict(str(check), "waived", str(waiver).removeprefix("waived: "))
        except AssertionError as failure:
            yield Verdict(str(check), "failed", str(failure))
        else:
            yield Verdict(str(check), "ok")


def _build(source: object, registry: Registry) -> Component:
    if not isinstance(source, str):
        return registry.build(KINDS.get(getattr(source, "kind", "model"), Component), source)
    if LOCAL_SPEC.fullmatch(source):
        return registry.build_local(Component, source)
    kind, _, spec = source.partition(":")
    if kind in KINDS and spec:
        return registry.build(KINDS[kind], spec)
    name = re.split(r"[(@]", source)[0].strip()
    for kind in ("model", *KINDS):
        if name in registry.offers[kind]:
            return registry.build(KINDS[kind], source)
    known = [name for names in registry.offers.values() for name in names]
    raise UsageError(
        f"Nothing is called {name!r}.{suggestion(name, known, 'See `recbench list`.')}"
    )
