"""Describing components from their declarations, for `recbench list` and for the docs."""

import inspect
import textwrap

from recbench.contracts.component import Component
from recbench.contracts.parameters import REQUIRED
from recbench.contracts.spec import write


def description(cls: type[Component]) -> str:
    return inspect.cleandoc(cls.__doc__ or "")


def headline(cls: type[Component]) -> str:
    """Why the component cannot run, or else the first paragraph of its description."""
    if reason := cls.unavailable():
        return f"Unavailable: {reason}"
    return " ".join(description(cls).split("\n\n")[0].split())


def parameter_rows(cls: type[Component]) -> list[tuple[str, str, str, str]]:
    """Each parameter's name, default, search range and meaning."""
    rows = []
    for name, parameter in cls.parameters.items():
        default, search = write(parameter.default), parameter.search
        if parameter.default is REQUIRED:
            default = "required"
        elif cls.nested_kind(name):
            default = default.replace('"', "")
        tuned = (
            "{:g} to {:g}".format(*search)
            if isinstance(search, tuple)
            else search and write(search)
        )
        allowed = f" ({parameter.allowed})" if parameter.allowed else ""
        rows.append((name, default, tuned or "", parameter.help + allowed))
    return rows


def details(cls: type[Component], package: str) -> str:
    lines = [f"{cls.name}: a {cls.kind} from {package}", ""]
    for paragraph in filter(None, [cls.unavailable(), *description(cls).split("\n\n")]):
        lines += [textwrap.fill(paragraph, 80), ""]
    for name, default, tuned, meaning in parameter_rows(cls):
        lines.append(f"  {name} = {default}" + (f"   tuned over {tuned}" if tuned else ""))
        lines += textwrap.wrap(meaning, 80, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return "\n".join(lines).rstrip()
