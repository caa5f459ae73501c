"""The temporary folder through which workers get the data. It goes however the run ends."""

import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import recbench
from recbench_plugins.local import worker

_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def shared_folder(data: object) -> Iterator[Path]:
    with _unwinding_on_signals(), tempfile.TemporaryDirectory(prefix="recbench-") as name:
        folder = Path(name)
        try:
            worker.share(data, folder)
        except OSError as error:
            raise recbench.UsageError(
                f"The data does not fit in the temporary folder {folder.parent}: "
                f"{error.strerror}. Make room there, or set TMPDIR to another folder."
            ) from error
        yield folder


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """By default these signals end Python with no clean-up. A caller's own handler stays."""
    is_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in _ENDINGS if is_main and signal.getsignal(number) == signal.SIG_DFL]

    def unwind(received: int, _: object) -> None:
        for number in ours:  # `timeout` sends two, and the second must not break the clean-up
            signal.signal(number, signal.SIG_IGN)
        raise SystemExit(128 + received)

    for number in ours:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in ours:
            if signal.getsignal(number) is unwind:
                signal.signal(number, signal.SIG_DFL)
