"""A job's result as a file of plain arrays, named for all that it depends on."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from recbench.results.board import Trial
from recbench.results.scoring import Result
from recbench.tasks.marking import Answers, Marks, Score


def job_name(key: str, fold: int) -> str:
    return f"jobs/{key[:24]}-{fold}.npz"


def packed(result: Result, marking: str) -> bytes:
    """`marking` stands for the metrics that gave its figures."""
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return vars(value)
        arrays[name := str(len(arrays))] = value
        return {"array": name}

    text = json.dumps({"marking": marking, "result": result}, default=plain)
    np.savez(buffer := io.BytesIO(), result=text, **arrays)
    return buffer.getvalue()


def unpacked(content: bytes) -> tuple[Result, str] | None:
    """The result and its marking, or None if the file is damaged."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as saved:
            fields = json.loads(
                str(saved["result"]),
                object_hook=lambda value: saved[value["array"]] if [*value] == ["array"] else value,
            )
        result = fields["result"]
        result["marks"] = [
            Marks(
                {name: Score(**score) for name, score in marks["scores"].items()}, marks["slices"]
            )
            for marks in result["marks"]
        ]
        result["answers"] = result["answers"] and [Answers(**each) for each in result["answers"]]
        result["trials"] = [Trial(**trial) for trial in result["trials"]]
        return Result(**result), fields["marking"]
    except (OSError, ValueError, KeyError, TypeError, EOFError, RecursionError, zipfile.BadZipFile):
        return None
