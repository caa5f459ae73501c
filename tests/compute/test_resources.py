import resource
import time

import pytest
from threadpoolctl import threadpool_info

import recbench
from recbench.compute import limits, phases
from recbench.compute.resources import using_threads

MB = 10**6


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 300 * MB}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 300 * MB, "memory.max": 900 * MB}),
        ("5:cpu:/\n4:memory:/docker/hidden", {"memory/memory.limit_in_bytes": 300 * MB}),
    ],
)
def test_the_tightest_cgroup_is_the_limit(tmp_path, membership, files):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert limits.shared_memory(tmp_path) == (300 * MB, "this container's")


def test_without_cgroups_the_machine_is_the_limit(tmp_path):
    assert limits.shared_memory(tmp_path).holder == "this machine's"


def test_a_model_may_take_half_of_what_ulimit_allows(monkeypatch):
    def getrlimit(kind):
        return (400 * MB if kind == resource.RLIMIT_AS else resource.RLIM_INFINITY,) * 2

    monkeypatch.setattr(resource, "getrlimit", getrlimit)
    recbench.require_memory(200 * MB, "a table")
    with pytest.raises(recbench.Skip, match=r"needs 0.3 GB .* half of ulimit's 0.4 GB"):
        recbench.require_memory(300 * MB, "a table")


def test_overlapping_thread_limits_hold_and_leave_nothing_behind():
    def counts():
        return {library["num_threads"] for library in threadpool_info()}

    with using_threads(2):
        first, second = using_threads(1), using_threads(1)
        first.__enter__(), second.__enter__()
        assert (counts(), recbench.threads()) == ({1}, 1)
        first.__exit__(None, None, None), second.__exit__(None, None, None)
        assert counts() == {2}


def test_the_clock_stops_for_compiling_and_waiting():
    began, wall = phases.clock(), time.perf_counter()
    for name in ("compiling", "waiting", "running"):
        with phases.phase(name):
            time.sleep(0.02)
    assert 0.02 <= phases.clock() - began <= time.perf_counter() - wall - 0.039
