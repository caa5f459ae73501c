"""Worker processes, so that a model that hangs or crashes costs only its own row."""

import signal
import time
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import recbench
from recbench_plugins.local import worker
from recbench_plugins.local.claims import Claim
from recbench_plugins.local.folder import shared_folder

POLL_SECONDS = 0.1
_GRACE = {"starting": 10, "running": 0}
"""The phases that are timed, with the seconds allowed beyond the limit for imports and warm-up."""


class Local(recbench.Engine):
    """Runs jobs in worker processes on this machine.

    A job's time limit starts once its model is imported, compiled and warmed up. It pauses
    for any later compilation, and while the job waits for memory that other jobs hold.
    """

    def run(
        self, jobs: Iterable[recbench.Work], data: object, limits: recbench.Limits
    ) -> Generator[tuple[recbench.Work, Any], None, None]:
        waiting, say_compiling = enumerate(jobs), recbench.say_compiling()
        idle: list[Any] = []
        running: dict[Future[Any], _Running] = {}
        with shared_folder(data) as folder:
            try:
                while True:
                    for number, job in islice(waiting, limits.jobs - len(running)):
                        pool = idle.pop() if idle else _pool(folder)
                        state = _Running(job, pool, folder / str(number))
                        running[state.start()] = state
                    if not running:
                        return
                    wait(running, POLL_SECONDS, FIRST_COMPLETED)
                    for future, state in list(running.items()):
                        say_compiling(state.refresh())
                        if lost := state.lost(future, limits.timeout):
                            _stop([running.pop(future).pool])
                        elif future.done():
                            idle.append(running.pop(future).pool)
                        else:
                            continue
                        Claim(state.report).release()
                        yield state.job, lost or _outcome(future)
            finally:
                _stop([*idle, *(state.pool for state in running.values())])


@dataclass
class _Running:
    job: recbench.Work
    pool: Any
    report: Path
    """The file in which the worker names its process, its phase and the start of that."""
    process: int | None = None
    phase: str = "starting"
    since: float = field(default_factory=time.monotonic)

    def start(self) -> Future[Any]:
        import cloudpickle

        future: Future[Any] = Future()
        try:
            future = self.pool.schedule(worker.run, (cloudpickle.dumps(self.job), self.report))
        except Exception as error:
            future.set_exception(RuntimeError(f"cannot be sent to a worker: {error}"))
        return future

    def refresh(self) -> str:
        """Read the worker's report, which is empty while it is being written."""
        if self.report.exists() and (words := self.report.read_text().split()):
            self.process, self.phase, self.since = int(words[0]), words[1], float(words[2])
        return self.phase

    def lost(self, future: Future[Any], timeout: float | None) -> Exception | None:
        """Why no result will come, where pebble cannot tell."""
        import psutil

        if future.done():
            return None
        # pebble reports a worker's death only if the exit status is not 0.
        if self.process and not psutil.pid_exists(self.process) and wait([future], 1).not_done:
            return RuntimeError("its process died (exit status 0)")
        if timeout and self.phase in _GRACE and not future.done():
            late = time.monotonic() - self.since > timeout + _GRACE[self.phase]
            return TimeoutError(f"timed out after {timeout:g} s") if late else None
        return None


def _pool(folder: Path) -> Any:
    """One worker to a pool: none starts before it is needed, and its death touches no other."""
    import loky.backend
    import pebble

    # `fork` breaks after a parallel kernel, and `spawn` reruns a script that has no guard.
    context = loky.backend.get_context("loky")
    return pebble.ProcessPool(1, initializer=worker.start, initargs=(folder,), context=context)


def _stop(pools: list[Any]) -> None:
    for pool in pools:
        pool.stop()
    for pool in pools:
        pool.join()


def _outcome(future: Future[Any]) -> Any:
    error = future.exception()
    if error is None:
        return future.result()
    if (code := getattr(error, "exitcode", None)) is not None:
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        # Linux ends a process with signal 9 when the machine or the container has no memory left.
        likely = ", most likely out of memory; try fewer --jobs" if code == -9 else ""
        return RuntimeError(f"its process died ({cause}){likely}")
    if isinstance(error, MemoryError):
        return RuntimeError("out of memory")
    return RuntimeError(str(error) or type(error).__name__)


@recbench.hookimpl
def recbench_engines() -> list[type[recbench.Engine]]:
    return [Local]
