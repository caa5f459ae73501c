"""What runs inside a worker process."""

import functools
import os
import pickle
import shutil
import signal
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

import recbench


def share(data: object, folder: Path) -> None:
    """Write the data once, with its arrays in files that all workers map and none copies."""
    buffers: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(data, protocol=5, buffer_callback=buffers.append)
    (folder / "data").write_bytes(pickle.dumps((skeleton, len(buffers))))
    for number, buffer in enumerate(buffers):
        np.save(folder / f"array-{number}", np.frombuffer(buffer.raw(), np.uint8))


def start(folder: Path) -> None:
    os.dup2(2, 1)  # whatever a model prints stays out of the results
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler would wait for a kernel to end
    threading.Thread(target=_follow_parent, args=(os.getppid(), folder), daemon=True).start()


def run(job: bytes, report: Path) -> Any:
    with recbench.watch_phases(lambda phase: report.write_text(f"{os.getpid()} {phase}")):
        return pickle.loads(job)(_shared(report.parent))


@functools.cache
def _shared(folder: Path) -> object:
    skeleton, count = pickle.loads((folder / "data").read_bytes())
    buffers = [np.load(folder / f"array-{number}.npy", mmap_mode="c") for number in range(count)]
    return pickle.loads(skeleton, buffers=buffers)


def _follow_parent(parent: int, folder: Path) -> None:
    """After `kill -9`, nobody else would stop this process or remove the data."""
    while os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
