import hashlib
import http.server
import io
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest

import recbench
from recbench_datasets.published import from_card
from support import DATA, needs

with zipfile.ZipFile(BUFFER := io.BytesIO(), "w") as archive:
    archive.writestr("tiny-v1/ratings.dat", "1::10::4::99999999\n2::10::3::99999999\n")
    archive.writestr("tiny-v1/movies.dat", "10::Léon: The Professional::Crime\n".encode("latin-1"))
ARCHIVE = BUFFER.getvalue()


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """A dataset whose card points at a server on loopback, and the requests that it gets."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("RECBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    bodies, requests = [], []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(ARCHIVE)))
            self.end_headers()
            self.wfile.write(bodies[-1])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "tiny.toml").write_text(
            'description = ""\ncredit = ""\nrows = 2\nscale = [1, 5]\nratings = "ratings.dat"\n'
            f'titles = "movies.dat"\n[downloads]\n"http://127.0.0.1:{server.server_port}/tiny.zip"'
            f' = "{hashlib.sha256(ARCHIVE).hexdigest()}"\n'
        )
        yield lambda body: bodies.append(body) or (from_card(tmp_path / "tiny.toml")(), requests)
        server.shutdown()


def test_a_download_happens_once(serve):
    dataset, requests = serve(ARCHIVE)
    assert dataset.load().titles.tolist() == ["Léon: The Professional"]
    assert dataset.load().values.tolist() == [4, 3]
    assert requests == ["/tiny.zip"]


@pytest.mark.parametrize("body", [ARCHIVE[:50], ARCHIVE[::-1]], ids=["truncated", "wrong"])
def test_a_bad_download_leaves_nothing_and_says_where_a_copy_goes(serve, body, tmp_path):
    with pytest.raises(recbench.UsageError, match=r"by hand.*cache.tiny"):
        serve(body)[0].load()
    assert not list((tmp_path / "cache/tiny").iterdir())
    assert len(serve(ARCHIVE)[0].load()) == 2


def test_the_data_folder_comes_first(serve, tmp_path):
    (tmp_path / "data/tiny").mkdir(parents=True)
    (tmp_path / "data/tiny/ratings.dat").write_text("1::1::2\n")
    dataset, requests = serve(ARCHIVE)
    assert (dataset.load().values.tolist(), requests) == ([2], [])


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("ml-small", (100_004, 671, 9066)),
        pytest.param("ml-100k", (100_000, 943, 1682), marks=needs("ml-100k")),
        pytest.param("ml-1m", (1_000_209, 6040, 3706), marks=needs("ml-1m")),
        pytest.param("filmtrust", (35_494, 1508, 2071), marks=needs("filmtrust")),
        pytest.param("camra2011", (116_344, 602, 7099), marks=needs("camra2011")),
    ],
)
def test_a_dataset_has_its_published_shape(name, shape):
    ratings = recbench.load(name)
    assert (len(ratings), ratings.n_users, ratings.n_items) == shape
    if name.startswith("ml"):
        assert ratings.titles[ratings.item_ids == "1"].item().startswith("Toy Story")


@needs("ml-100k")
@pytest.mark.parametrize("fold", range(5))
def test_the_official_folds_are_the_published_files(fold):
    ratings = recbench.load("ml-100k")
    ours = ratings.take(ratings.folds == fold).to_frame()
    theirs = pd.read_csv(DATA / f"ml-100k/u{fold + 1}.test", sep="\t", header=None, dtype=str)
    assert set(ours.user + " " + ours.item) == set(theirs[0] + " " + theirs[1])


@pytest.mark.parametrize("size", [1, 7, 50_000])
def test_synthetic_has_the_size_asked_for(size):
    assert recbench.load(f"synthetic({size})").matrix().nnz == size


def test_synthetic_has_long_tails():
    ratings = recbench.load("synthetic")
    for counts in (ratings.user_counts, ratings.item_counts):
        assert counts.max() > 8 * np.median(counts)
