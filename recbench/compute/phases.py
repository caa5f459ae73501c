"""What this process is busy with, so that a time limit can leave out compilation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

Phase: TypeAlias = Literal["starting", "compiling", "running"]

_stack: list[Phase] = ["starting"]
_watchers: list[Callable[[Phase], object]] = []


@contextmanager
def watch_phases(watcher: Callable[[Phase], object]) -> Iterator[None]:
    """Call `watcher` with the present phase, and again whenever it changes."""
    watcher(_stack[-1])
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def enter(name: Phase) -> None:
    _stack.append(name)
    _announce(_stack[-2])


def leave() -> None:
    _announce(_stack.pop())


@contextmanager
def phase(name: Phase) -> Iterator[None]:
    enter(name)
    try:
        yield
    finally:
        leave()


def _announce(before: Phase) -> None:
    if _stack[-1] != before:
        for watcher in _watchers:
            watcher(_stack[-1])
