import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

KERNELS = """
import helpers
from recbench import lanes
from recbench.compute.compiling import kernel

@kernel
def answer(x):
    return helpers.shifted(lanes.total(lanes.full(x))) * helpers.FACTOR

print(answer(1.0), "cached" if answer.stats.cache_hits else "compiled")
"""
HELPERS = """
from recbench.compute.compiling import kernel
FACTOR = 1

@kernel
def shifted(x):
    return x + 100
"""


@pytest.fixture
def folder(tmp_path):
    """A stranger's kernels, beside a copy of recbench that may be edited."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "recbench", tmp_path / "recbench", ignore=ignore)
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "helpers.py").write_text(HELPERS)
    return tmp_path


def run(folder, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | variables
    command = [sys.executable, "kernels.py"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.strip()


def test_a_kernel_is_cached_until_something_that_it_uses_changes(folder):
    assert [run(folder), run(folder)] == ["116.0 compiled", "116.0 cached"]
    for name, old, new, expected in [
        ("recbench/lanes.py", "(8, 4, 2, 1)", "(4, 2, 1)", 108.0),
        ("helpers.py", "100", "200", 208.0),
        ("helpers.py", "FACTOR = 1", "FACTOR = 2", 416.0),
    ]:
        (folder / name).write_text((folder / name).read_text().replace(old, new))
        assert run(folder) == f"{expected} compiled"


def test_a_kernel_runs_with_nowhere_to_cache_it(folder):
    (folder / "__pycache__").touch()  # a file in each folder's place, which stops root too
    blocked = str(folder / "__pycache__")
    assert run(folder, HOME=blocked, XDG_CACHE_HOME=blocked) == "116.0 compiled"
