import hypothesis
import pytest

import recbench
from recbench.compute.resources import using_threads

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Tests run side by side, and threads that wait for a busy core spin."""
    with using_threads(1):
        yield


@pytest.fixture(scope="session")
def planted():
    return recbench.load("synthetic(12000, users=200, items=150)")


@pytest.fixture
def frame():
    """600 ratings with text ids."""
    rows = recbench.load("synthetic(600, users=40, items=30)").to_frame()
    return rows.assign(user="u" + rows.user, item="film" + rows.item)


@pytest.fixture
def file(frame, tmp_path):
    frame.to_csv(tmp_path / "ratings.csv", index=False)
    return tmp_path / "ratings.csv"
