"""Sharing memory: a job waits until what it requires fits beside what the others require."""

import time
from pathlib import Path
from typing import Any

RETRY_SECONDS = 0.1


class Claim:
    """The most bytes that a job has required, in a file beside its report, until it ends."""

    def __init__(self, report: Path) -> None:
        self.file, self.size = report.with_suffix(".claim"), 0.0

    def raise_to(self, size: float, budget: float) -> None:
        while size > self.size:
            with self._lock():
                # A job that waits holds no claim, or two that both want more would wait for ever.
                self.file.unlink(missing_ok=True)
                others = self.file.parent.glob("*.claim")
                if size + sum(float(other.read_text() or 0) for other in others) <= budget:
                    self.file.write_text(str(size))
                    self.size = size
                    return
            time.sleep(RETRY_SECONDS)

    def release(self) -> None:
        with self._lock():
            self.file.unlink(missing_ok=True)

    def _lock(self) -> Any:
        from filelock import FileLock

        return FileLock(self.file.with_name("claims.lock"))
