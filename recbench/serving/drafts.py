"""Writing a file all at once, or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from recbench.messages import UsageError


def check_writable(path: Path) -> None:
    """Tell before the wait what would fail after it."""
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise UsageError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if not folder.is_dir():
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(folder, os.W_OK):
        raise UsageError(f"Cannot write {path}: its folder is read-only.")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A draft that takes the file's place once it is whole. Who has the old one open keeps it."""
    check_writable(path)
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)
