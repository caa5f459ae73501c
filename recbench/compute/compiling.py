"""numba, with the options that every hot loop here wants."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from recbench.compute import phases

F = TypeVar("F", bound=Callable[..., Any])

# All of `fastmath` except its licence to assume that NaN and infinity never occur.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: F) -> F:
    """Compile a function over arrays on first use, and release the GIL in it.

    It is cached on disk, if there is a folder to write to, until it or anything it calls changes.
    """
    import numba

    from recbench.compute.caching import KernelCache

    _report_compilation()
    options: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy"}
    compiled: Any = numba.njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # numba found nowhere to keep it
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


@functools.cache
def _report_compilation() -> None:
    from numba.core import event

    class Reporter(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            phases.enter("compiling")

        def on_end(self, _: object) -> None:
            phases.leave()

    event.register("numba:compile", Reporter())
