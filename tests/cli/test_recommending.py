import io

import pandas as pd
import pytest

import recbench
from recbench.cli.recommending import ROWS_AT_ONCE
from support import cli


def test_predict_prints_what_python_gives(file, frame):
    printed = pd.read_csv(io.StringIO(cli("predict", file, file, "-mbpmf", "--uncertainty").stdout))
    expected = recbench.fit(frame, "bpmf").predict(frame, uncertainty=True)
    pd.testing.assert_frame_equal(printed, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("words", "header", "rows"),
    [
        ("--user u1 u2 --user u3", "user,rank,item,score,title", 6),
        ("--history history.csv", "user,rank,item,score,title", 2),
        ("--group u1", "rank,item,score,title,u1", 2),
    ],
)
def test_recommend_prints_csv_with_titles(file, frame, words, header, rows):
    (file.parent / "history.csv").write_text("film1,5\nfilm2,3\n")
    frame.assign(title="=The " + frame.item)[["item", "title"]].to_csv(
        file.parent / "titles.csv", index=False
    )
    done = cli(
        "recommend", file, "-mease", "-n2", "--titles=titles.csv", *words.split(), cwd=file.parent
    )
    lists = pd.read_csv(io.StringIO(done.stdout))
    assert (",".join(lists), len(lists)) == (header, rows)
    assert (lists.title == "'=The " + lists.item).all()


def test_a_long_listing_is_one_table():
    data = "synthetic(20000, users=3000, items=300)"
    printed = pd.read_csv(io.StringIO(cli("recommend", data, "-mpopular").stdout), dtype=str)
    expected = recbench.fit(data, "popular").recommend()
    assert len(printed) > ROWS_AT_ONCE
    assert printed[["user", "item"]].equals(expected[["user", "item"]].astype(str))
