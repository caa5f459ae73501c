"""Worker processes, so that a model that hangs or crashes costs only its own row."""

import signal
import tempfile
import time
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import recbench
from recbench_plugins.local import worker

POLL_SECONDS = 0.1
STARTING_SECONDS = 10
"""What a job may spend beyond its limit on imports and the warm-up."""


class Local(recbench.Engine):
    """Runs jobs in worker processes on this machine.

    A job's time limit starts once its model is imported, compiled and warmed up.
    """

    def run(
        self, jobs: Iterable[recbench.Work], data: object, limits: recbench.Limits
    ) -> Generator[tuple[recbench.Work, Any], None, None]:
        waiting, say_compiling = enumerate(jobs), recbench.say_compiling()
        idle: list[Any] = []
        running: dict[Future[Any], _Running] = {}
        with tempfile.TemporaryDirectory(prefix="recbench-") as folder:
            worker.share(data, Path(folder))
            try:
                while True:
                    for number, job in islice(waiting, limits.jobs - len(running)):
                        state = _Running(
                            job, idle.pop() if idle else _pool(folder), Path(folder, str(number))
                        )
                        running[state.start()] = state
                    if not running:
                        return
                    wait(running, POLL_SECONDS, FIRST_COMPLETED)
                    for future, state in list(running.items()):
                        say_compiling(state.refresh())
                        if future.done():
                            idle.append(running.pop(future).pool)
                            yield state.job, _outcome(future)
                        elif state.has_left(future):
                            _stop([running.pop(future).pool])
                            yield state.job, RuntimeError("its process died (exit status 0)")
                        elif not future.done() and limits.timeout and state.is_late(limits.timeout):
                            _stop([running.pop(future).pool])
                            yield state.job, TimeoutError(f"timed out after {limits.timeout:g} s")
            finally:
                _stop([*idle, *(state.pool for state in running.values())])


@dataclass
class _Running:
    job: recbench.Work
    pool: Any
    report: Path
    """The file in which the worker names its process and its phase."""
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
        process, _, phase = (self.report.read_text() if self.report.exists() else "").partition(" ")
        if phase:
            self.process = int(process)
        if phase and phase != self.phase:
            self.phase, self.since = phase, time.monotonic()
        return self.phase

    def has_left(self, future: Future[Any]) -> bool:
        """pebble reports a worker's death only if the exit status is not 0."""
        import psutil

        return bool(
            self.process and not psutil.pid_exists(self.process) and wait([future], 1).not_done
        )

    def is_late(self, timeout: float) -> bool:
        allowed = timeout + STARTING_SECONDS * (self.phase == "starting")
        return self.phase != "compiling" and time.monotonic() - self.since > allowed


def _pool(folder: str) -> Any:
    """One worker to a pool: none starts before it is needed, and its death touches no other."""
    import loky.backend
    import pebble

    # `fork` breaks after a parallel kernel, and `spawn` reruns a script that has no guard.
    context = loky.backend.get_context("loky")
    return pebble.ProcessPool(
        1, initializer=worker.start, initargs=(Path(folder),), context=context
    )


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
        return RuntimeError(f"its process died ({cause})")
    return RuntimeError(str(error) or type(error).__name__)


@recbench.hookimpl
def recbench_engines() -> list[type[recbench.Engine]]:
    return [Local]
