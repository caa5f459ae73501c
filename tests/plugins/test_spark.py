import json
import os
import time

import numpy as np
import pandas as pd
import pytest

import recbench
from recbench.testing import verdicts
from recbench_plugins.spark.session import missing, session
from support import cli, compare, figures

pytestmark = pytest.mark.xdist_group("spark")


@pytest.fixture(scope="module")
def spark():
    """Two real executor processes."""
    if reason := missing():
        pytest.skip(reason)
    with session("local-cluster[2,1,2048]") as running:
        deadline = time.monotonic() + 120
        while len(tasks_done(running)) < 2 and time.monotonic() < deadline:
            time.sleep(0.5)
        yield running


def tasks_done(spark):
    core = spark.sparkContext._jsc.sc()
    core.listenerBus().waitUntilEmpty()
    executors = core.statusStore().executorList(True)
    everyone = (executors.apply(index) for index in range(executors.size()))
    return {e.id(): e.completedTasks() for e in everyone if e.id() != "driver"}


def assert_both_worked(spark, before):
    assert [done > before[name] for name, done in tasks_done(spark).items()] == [True, True]


def test_the_engine_gives_the_local_numbers_on_both_executors(spark, planted):
    raises = type(
        "Raises",
        (recbench.Model,),
        {"fit": lambda self, train, rng: 1 / 0, "__module__": "__main__"},
    )
    models, before = ["pmf", "surprise-svd", raises], tasks_done(spark)
    board = compare(planted, models, split="kfold(3)", engine="spark")
    assert figures(board) == figures(compare(planted, models, split="kfold(3)"))
    assert "ZeroDivisionError" in board.rows[-1].reason
    assert_both_worked(spark, before)


def test_the_engine_conforms(spark):
    assert [verdict.status for verdict in verdicts("engine:spark")] == ["ok"]


def test_the_pipeline_beats_als_and_lists_for_every_group(spark, planted, tmp_path):
    from recbench_plugins.spark.pipeline import Pipeline

    rows = planted.to_frame().assign(user=lambda frame: "00" + frame.user)
    rows.to_csv(tmp_path / "r.csv", index=False, sep=";", decimal=",")
    pipeline, before = Pipeline(clusters=4, n=5, aggregator="borda"), tasks_done(spark)
    metrics = pipeline.run(spark, str(tmp_path / "r.csv"), str(tmp_path / "out"))
    groups, lists = (pd.read_parquet(tmp_path / "out" / name) for name in ("groups", "lists"))
    assert 0.6 < metrics["als+xgboost"]["rmse"] < metrics["als"]["rmse"] < rows.rating.std()
    assert sorted(groups.user) == sorted(rows.user.unique())
    assert lists.groupby("group")["rank"].agg(list).tolist() == [[1, 2, 3, 4, 5]] * 4
    assert set(lists.item) <= set(rows.item)
    assert_both_worked(spark, before)
    with pytest.raises(recbench.UsageError, match="already holds"):
        pipeline.run(spark, str(tmp_path / "r.csv"), str(tmp_path / "out"))


def test_reading_keeps_the_latest_and_refuses_a_bad_rating(spark, frame, tmp_path):
    from recbench_plugins.spark.reading import read

    pd.concat([frame, frame.assign(rating=9, time=1)]).to_parquet(tmp_path / "r.parquet")
    rows = read(spark, str(tmp_path / "r.parquet"), None, None).collect()
    assert sorted(map(tuple, rows)) == sorted(frame.iloc[:, :3].itertuples(False, None))
    (tmp_path / "bad.csv").write_text("user,item,rating\na,b,4\na,c,good\n")
    with pytest.raises(recbench.UsageError, match="item 'c': the rating 'good' is not a number"):
        read(spark, str(tmp_path / "bad.csv"), None, None)


def test_a_groups_list_is_scored_against_each_members_items():
    import pyarrow as pa

    from recbench_plugins.spark.on_executors import list_sums

    tested, listed = (
        pa.table({"u": [1, 1, 2], "i": [5, 6, 9]}),
        pa.table({"rank": [2, 1], "i": [5, 7]}),
    )
    [row] = list_sums(
        tested, listed, [recbench.Registry().build(recbench.Metric, "ndcg@2")], 2
    ).to_pylist()
    np.testing.assert_allclose(row["sums"], [1 / np.log2(3) / (1 + 1 / np.log2(3)) / 2, 1])


@pytest.mark.skipif(bool(missing()), reason=str(missing()))
def test_recbench_starts_a_quiet_local_spark(file):
    done = cli("compare", file, "-mmean", "--engine=spark", "--format=json")
    assert json.loads(done.stdout)["rows"][0]["status"] == "ok"
    assert len(done.stderr.splitlines()) == 1


def test_without_java_one_line_says_what_to_install(file):
    done = cli("spark", file, "--out=unused", env=os.environ | {"PATH": "", "JAVA_HOME": ""})
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "Install it" in done.stderr
