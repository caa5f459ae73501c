"""Threads, memory and seeds."""

import functools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from recbench.messages import Skip

_THREADS: ContextVar[int | None] = ContextVar("threads", default=None)


@functools.cache
def cores() -> int:
    """The cores that this process may use, within a container's quota."""
    import loky

    return int(loky.cpu_count())


def threads() -> int:
    """How many threads the running job may use."""
    return _THREADS.get() or cores()


@contextmanager
def using_threads(number: int | None) -> Iterator[None]:
    """Hold kernels, and the BLAS and OpenMP libraries loaded so far, to a number of threads."""
    from threadpoolctl import threadpool_limits

    token = _THREADS.set(number or cores())
    try:
        with threadpool_limits(number):
            yield
    finally:
        _THREADS.reset(token)


def in_parallel(function: Callable[..., object], *arguments: object) -> None:
    """Call `function(first, step, *arguments)` on each of the job's threads.

    The kernel handles the rows `range(first, rows, step)`. If each row writes only its own output,
    the result is the same on any number of threads.
    """
    step = threads()
    pool = _pool(step, os.getpid())
    others = [pool.submit(function, first, step, *arguments) for first in range(1, step)]
    function(0, step, *arguments)
    for other in others:
        other.result()


@functools.cache
def _pool(size: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(size)


def require_memory(size: float, purpose: str) -> None:
    """Skip the model if it would take more than half of this machine's memory, in bytes."""
    import psutil

    total = psutil.virtual_memory().total
    if size > total / 2:
        raise Skip(
            f"needs {size / 1e9:,.0f} GB of memory for {purpose}; "
            f"the limit is half of this machine's {total / 1e9:.0f} GB"
        )


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for a library that takes no generator."""
    return int(rng.integers(2**31 - 1))
