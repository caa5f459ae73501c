"""The software and hardware behind a result."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from recbench.compute.resources import cores

_PACKAGES = (
    "recbench",
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "scikit-surprise",
    "xgboost",
    "optuna",
)


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def machine() -> dict[str, str | int]:
    import psutil

    memory = round(psutil.virtual_memory().total / 2**30)
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": cores(),
        "memory_gib": memory,
    }
