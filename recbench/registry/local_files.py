"""`FILE.py:Class`: a component that lives in a file, and in no package."""

import importlib.util
import inspect
import re
import sys
from pathlib import Path
from typing import Any

import cloudpickle

from recbench.contracts.component import Component
from recbench.contracts.spec import Spec
from recbench.messages import UsageError, explain, suggestion

_PREFIX = "recbench_file_"
LOCAL_SPEC = re.compile(r"(?P<path>[^\"'=]+?\.py):(?P<spec>.+)", re.DOTALL)


def class_in_file(text: str) -> tuple[type[Component], dict[str, Any]] | None:
    """The class and arguments that `text` names, or None if it names no file."""
    match = LOCAL_SPEC.fullmatch(text)
    if match is None:
        return None
    spec = Spec.parse(match["spec"])
    classes = {
        name: value
        for name, value in _run(Path(match["path"]).expanduser()).items()
        if inspect.isclass(value) and issubclass(value, Component)
    }
    if spec.name not in classes:
        hint = suggestion(spec.name, classes, "It should subclass recbench.Model.")
        raise UsageError(f"{match['path']} has no component called {spec.name!r}.{hint}")
    if (cls := classes[spec.name]).__module__.startswith(_PREFIX):
        cls.typed_as = f"{match['path']}:{spec.name}"
    return cls, spec.arguments


def _run(path: Path) -> dict[str, Any]:
    source = importlib.util.spec_from_file_location(_PREFIX + path.stem, path)
    if not (path.is_file() and source and source.loader):
        raise UsageError(f"{path}: no such file.")
    module = sys.modules[source.name] = importlib.util.module_from_spec(source)
    sys.path.append(str(path.resolve().parent))  # like a script, it may import its neighbours
    try:
        # Not through the loader, whose cache misses an edit made within the same second.
        exec(compile(path.read_bytes(), module.__file__ or path, "exec"), vars(module))
    except Exception as error:
        raise UsageError(f"{path} failed to load: {explain(error)}") from error
    cloudpickle.register_pickle_by_value(module)  # no worker could import it by name
    return vars(module)
