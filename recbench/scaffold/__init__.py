"""The package that `recbench new-plugin` writes."""

import re
from pathlib import Path
from string import Template

from recbench.messages import UsageError
from recbench.registry.registry import Registry

_FILES = {
    "pyproject.toml": "pyproject.toml.template",
    "README.md": "README.md.template",
    "src/$module/__init__.py": "model.py.template",
    "tests/test_$module.py": "test_model.py.template",
}


def write_plugin(name: str, parent: Path) -> Path:
    """Write the folder `name`, whose model has that name too."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise UsageError(f"{name!r} cannot name a plugin. Use lower-case words, as in damped-mean.")
    if name in (*Registry().offers["model"], "true", "false", "none", "plugins", "datasets"):
        raise UsageError(f"The name {name!r} is taken. Choose another.")
    folder, words = parent / name, re.split("[-_]", name.removeprefix("recbench-"))
    if folder.exists():
        raise UsageError(f"{folder} already exists.")
    fields = {
        "name": name,
        "package": "-".join(["recbench", *words]),
        "module": "_".join(["recbench", *words]),
        "cls": "".join(map(str.capitalize, words)),
    }
    for target, source in _FILES.items():
        path = folder / Template(target).substitute(fields)
        path.parent.mkdir(parents=True, exist_ok=True)
        template = Template(Path(__file__).with_name(source).read_text("utf-8"))
        path.write_text(template.substitute(fields), "utf-8")
    return folder
