"""The objects that a model file may hold besides plain values, and how their classes are found.

A component goes by its name in the registry. Any other class must lie in an installed plugin's
package, or beside a class that the reader was given.
"""

import importlib
import inspect
import sys
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import numpy as np

from recbench.contracts.component import Component
from recbench.data.archive import Unreadable
from recbench.data.packing import FORMS, Form, Unstorable, by_fields
from recbench.data.subset import Subset
from recbench.messages import UsageError
from recbench.ranking.fading import Fading
from recbench.registry.discovery import plugin_packages
from recbench.registry.registry import Registry
from recbench.serving.shapes import check_shapes


class Classes:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._owners: dict[str, type[Component]] = {}
        """The modules of the components met so far, each with one of those."""
        self._made: list[object] = []

    def check_shapes(self, users: int, items: int) -> None:
        """Of every object that has been unpacked."""
        for made in self._made:
            check_shapes(made, users, items)

    @property
    def forms(self) -> dict[str, Form]:
        return FORMS | {
            "fading": by_fields(Fading),
            "subset": by_fields(Subset),
            "generator": Form(_is_generator, lambda v: v.bit_generator.state, _generator),
            "xgboost": Form(_named("xgboost", "Booster"), _trees, _booster),
            "bagging": Form(_named("sklearn", "BaggingRegressor"), vars, _bagging),
            "component": Form(lambda v: isinstance(v, Component), self._parts, self._component),
            "object": Form(self._is_plain, self._state, self._object),
        }

    def _parts(self, component: Component) -> dict[str, Any]:
        cls, values = type(component), component.values()
        if reason := cls.waives.get("saving"):
            raise Unstorable(f"{cls.name}, which cannot be stored: {reason}")
        self._owners |= {base.__module__: cls for base in cls.__mro__ if _is_own(base)}
        state = {k: v for k, v in vars(component).items() if k not in (*values, "typed")}
        typed = dict(component.typed)
        return {"class": self._name(cls), "parameters": values, "typed": typed, "state": state}

    def _component(self, parts: dict[str, Any]) -> Component:
        cls = self._class(parts["class"])
        if not issubclass(cls, Component):
            raise ValueError(f"{cls.__name__} is no component")
        if reason := cls.unavailable():
            raise Unreadable(reason.rstrip("."))
        component = cls.made(parts["parameters"], parts["typed"])
        vars(component).update(parts["state"])
        self._made.append(component)
        return component

    def _is_plain(self, value: object) -> bool:
        cls = type(value)
        ours = _package(cls) in plugin_packages() or cls.__module__ in self._owners
        if not ours or "<" in cls.__qualname__:
            return False
        builtin = any(base.__module__ == "builtins" for base in cls.__mro__[:-1])
        return hasattr(cls, "_fields") if builtin else hasattr(value, "__dict__")

    def _state(self, value: Any) -> dict[str, Any]:
        state = value._asdict() if hasattr(value, "_fields") else vars(value)
        return {"class": self._name(type(value)), "state": dict(state)}

    def _object(self, parts: dict[str, Any]) -> object:
        cls: Any = self._class(parts["class"])
        if issubclass(cls, tuple) and (names := getattr(cls, "_fields", None)):
            self._made.append(tuple.__new__(cls, [parts["state"][name] for name in names]))
        else:
            self._made.append(_filled(cls, parts["state"]))
        return self._made[-1]

    def _name(self, cls: Any) -> dict[str, str]:
        if _package(cls) not in plugin_packages():
            owner = self._owners.get(cls.__module__, cls)
            file = PurePath((owner.typed_as or "FILE.py:").rpartition(":")[0]).name
            return {"local": cls.__name__, "beside": owner.__name__, "file": file}
        if issubclass(cls, Component) and cls in self._registry.offers[cls.kind].get(cls.name, ()):
            return {"kind": cls.kind, "name": cls.name}
        return {"module": cls.__module__, "name": cls.__name__}

    def _class(self, name: dict[str, str]) -> type:
        if "local" in name:
            return self._local(name["local"], name["beside"], name["file"])
        if "kind" in name:
            try:
                return self._registry.find(name["kind"], name["name"])
            except UsageError:
                problem = f"no one installed plugin has its {name['kind']}, {name['name']}"
                raise Unreadable(problem) from None
        package = name["module"].partition(".")[0]
        # Importing a package's `__main__` would run it.
        if package not in plugin_packages() or "__" in name["module"]:
            raise Unreadable(f"it needs {name['module']}, which is in no installed plugin")
        cls = vars(importlib.import_module(name["module"]))[name["name"]]
        if not inspect.isclass(cls) or _package(cls) != package:
            raise ValueError(f"{name['name']} is no class of {package}")
        return cls

    def _local(self, name: str, owner: str, file: str) -> type:
        offers = (c for names in self._registry.offers.values() for c in names.values())
        given = [c for claims in offers for c in claims if _package(c) not in plugin_packages()]
        modules = {base.__module__ for cls in given for base in cls.__mro__ if _is_own(base)}
        beside = [vars(sys.modules[m]).get(name) for m in sorted(modules & sys.modules.keys())]
        for cls in (*given, *beside):
            if inspect.isclass(cls) and cls.__name__ == name and cls.__module__ in modules:
                return cls
        raise Unreadable(
            f"its class {owner} is in no installed plugin, and a model file runs no code. "
            f"Name the class: -m {file}:{owner}, or in Python plugins=[{owner}]"
        )


def _is_own(base: type) -> bool:
    return issubclass(base, Component) and _package(base) != "recbench"


def _package(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def _named(package: str, name: str) -> Callable[[Any], bool]:
    """A test that imports no library."""
    return lambda value: (_package(type(value)), type(value).__name__) == (package, name)


def _filled(cls: type, state: dict[str, Any]) -> object:
    """An instance on which none of the class's code has run."""
    instance: object = object.__new__(cls)
    vars(instance).update(state)
    return instance


def _is_generator(value: object) -> bool:
    return isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64


def _generator(state: Any) -> np.random.Generator:
    rng = np.random.Generator(np.random.PCG64(0))
    rng.bit_generator.state = state
    return rng


def _trees(booster: Any) -> bytes:
    return bytes(booster.save_raw("ubj"))


def _booster(trees: bytes) -> object:
    import xgboost

    return xgboost.Booster(model_file=bytearray(trees))


def _bagging(state: dict[str, Any]) -> object:
    from sklearn.ensemble import BaggingRegressor

    return _filled(BaggingRegressor, state)
