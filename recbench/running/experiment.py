"""The frozen description of a comparison, and its TOML file."""

import os
import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic

from recbench.contracts.component import Component
from recbench.contracts.spec import Spec
from recbench.messages import UsageError, suggestion
from recbench.registry.local_files import LOCAL_SPEC

FORMAT = 1
DEFAULT_DATA = "ml-small"


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment:
    """All that decides a leaderboard's figures. What is left out follows the task and the data."""

    data: Any = DEFAULT_DATA
    columns: str | tuple[str, ...] | None = None
    scale: tuple[pydantic.FiniteFloat, pydantic.FiniteFloat] | None = None
    min_rating: pydantic.FiniteFloat | None = None
    core: Annotated[int, pydantic.Field(ge=1)] | None = None
    task: Literal["rating", "top-n", "group"] | None = None
    split: Any = None
    test: Any = None
    relevant: pydantic.FiniteFloat | None = None
    groups: Any = None
    seed: Annotated[int, pydantic.Field(ge=0, lt=2**63)] = 0
    tune: Annotated[int, pydantic.Field(ge=0)] = 0
    metrics: tuple[Any, ...] = ()
    aggregators: tuple[Any, ...] = ()
    models: tuple[Any, ...] = ()

    def changed(self, **changes: Any) -> Self:
        """A checked copy. None and empty lists change nothing; one spec may stand for a list."""
        values = dict(vars(self))
        for name, value in changes.items():
            if name not in values:
                raise UsageError(f"Unknown setting {name!r}.{suggestion(name, values)}")
            if name in ("models", "metrics", "aggregators") and value is not None:
                value = (value if isinstance(value, list | tuple) else [value]) or None
            if value is not None:
                values[name] = value
        for one, other in (("split", "test"), ("test", "split")):
            if changes.get(one) is not None and changes.get(other) is None:
                values[other] = None
        try:
            return pydantic.TypeAdapter(type(self)).validate_python(values)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Input ")
            raise UsageError(f"{first['loc'][0]} {problem}, not {first['input']!r}.") from None

    @classmethod
    def read(cls, path: Path) -> Self:
        """Paths in the file are relative to its folder."""
        try:
            values = tomllib.loads(path.read_text("utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
        if (version := values.pop("format", FORMAT)) != FORMAT:
            raise UsageError(f"{path} has format {version}, which needs a newer recbench.")
        try:
            experiment = cls().changed(**values)
            return replace(
                experiment,
                data=_located(experiment.data, path.parent),
                test=_located(experiment.test, path.parent),
                groups=_with_files(experiment.groups, path.parent),
            )
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None

    def refuse_local_files(self, path: Path) -> None:
        """Reading an experiment must never run code."""
        for model in self.models:
            if LOCAL_SPEC.fullmatch(str(model)):
                raise UsageError(
                    f"{path} names {model}, but an experiment file never runs a Python file. "
                    "Name the models with -m."
                )

    def settings(self, folder: Path | None = None) -> dict[str, Any]:
        """The fields that are set, as TOML and JSON can hold them."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values |= {k: "DataFrame" for k in ("data", "test") if in_memory(values[k])}
        return {k: _stored(v, folder) for k, v in values.items() if v not in (None, ())}

    def to_toml(self, folder: Path) -> str:
        import tomli_w

        return tomli_w.dumps({"format": FORMAT, **self.settings(folder)})


def in_memory(source: object) -> bool:
    return not (source is None or isinstance(source, str | os.PathLike | Component))


def _located(name: object, folder: Path) -> Any:
    """The file that `name` means beside an experiment, or else `name` as it is."""
    if isinstance(name, str) and (os.path.isfile(folder / name) or name.startswith(("./", "../"))):
        return (folder / name).resolve()
    return name


def _with_files(spec: object, folder: Path) -> Any:
    if not isinstance(spec, str):
        return spec
    parsed = Spec.parse(spec)
    return str(Spec(parsed.name, {k: _located(v, folder) for k, v in parsed.arguments.items()}))


def _stored(value: Any, folder: Path | None) -> Any:
    """A file near the folder is named relative to it, so that the two can move together."""
    if isinstance(value, tuple):
        return [_stored(member, folder) for member in value]
    if isinstance(value, Path) and folder and value.is_relative_to(folder.resolve().parent):
        relative = Path(os.path.relpath(value, folder.resolve())).as_posix()
        return relative if relative.startswith("../") else f"./{relative}"
    return str(value) if isinstance(value, Path | Component) else value
