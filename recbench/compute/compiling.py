"""numba, with the options that every hot loop here wants."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from recbench.compute import phases

F = TypeVar("F", bound=Callable[..., Any])

# All of `fastmath` except its licence to assume that NaN and infinity never occur.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: F) -> F:
    """Compile a function over arrays on first use, cache it on disk, and release the GIL in it."""
    import numba

    _report_compilation()
    options: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy"}
    return cast(F, numba.njit(cache=True, nogil=True, **options)(function))


@functools.cache
def _report_compilation() -> None:
    from numba.core import event

    class Reporter(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            phases.enter("compiling")

        def on_end(self, _: object) -> None:
            phases.leave()

    event.register("numba:compile", Reporter())
