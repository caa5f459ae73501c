"""`Ratings` as one file, whole: with their scale, weights, folds, groups and tables."""

import io
import json
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recbench.data.attributes import Attribute, Attributes, Links
from recbench.data.events import Events
from recbench.data.ratings import Ratings
from recbench.messages import UsageError

STORED_DATA = ".ratings.npz"
_CLASSES = {cls.__name__: cls for cls in (Events, Attributes, Attribute, Links)}


def packed_ratings(ratings: Ratings) -> bytes:
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            own = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"class": type(value).__name__, "fields": own}
        if not isinstance(value, np.ndarray):
            return value.item()
        if value.dtype == object:
            return {"class": "objects", "fields": value.tolist()}
        arrays[name := str(len(arrays))] = value
        return {"class": "array", "fields": name}

    text = json.dumps(ratings.as_log(), default=plain).encode()
    np.savez(buffer := io.BytesIO(), text=np.frombuffer(text, np.uint8), **arrays)
    return buffer.getvalue()


def read_packed_ratings(path: Path) -> Ratings:
    def rich(value: dict[str, Any]) -> Any:
        if [*value] != ["class", "fields"]:
            return value
        kind, own = value.values()
        if kind == "array":
            return saved[own]
        if kind == "objects":
            return np.fromiter(map(_frozen, own), object, len(own))
        return _CLASSES[kind](**{name: _frozen(field) for name, field in own.items()})

    try:
        with np.load(path, allow_pickle=False) as saved:
            return Ratings.of(json.loads(saved["text"].tobytes(), object_hook=rich))
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise UsageError(f"{path} is missing or damaged.") from None


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
