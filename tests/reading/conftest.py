import pytest

import recbench


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="r.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@pytest.fixture
def read(saved):
    return lambda content, **options: recbench.load(saved(content), **options)


@pytest.fixture
def rows_of():
    return lambda ratings: list(ratings.to_frame().itertuples(False, None))
