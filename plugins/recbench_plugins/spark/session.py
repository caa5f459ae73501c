"""Getting a Spark session."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import recbench

REQUIRES = {"pyspark": "pip install '.[spark]' in recbench's folder"}
_LOOPBACK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "8",
}


def missing() -> str | None:
    """What to install before Spark can start."""
    if importlib.util.find_spec("pyspark") is None:
        return f"Spark needs pyspark. Install it with: {REQUIRES['pyspark']}."
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        return (
            "Spark needs Java 17 or later. Install it (apt install default-jre), or set JAVA_HOME."
        )
    return None


@contextmanager
def session(master: str | None) -> Iterator[Any]:
    """The running session, or else a new one that is stopped afterwards."""
    if reason := missing():
        raise recbench.UsageError(reason)
    from pyspark.sql import SparkSession

    if running := SparkSession.getActiveSession():
        if master not in (None, running.sparkContext.master):
            raise recbench.UsageError(f"Spark is already running on {running.sparkContext.master}.")
        yield running
        return
    builder = SparkSession.builder.appName("recbench")
    if master is None and not _is_submitted():
        master = "local[*]"
    if master:
        builder.master(master)
    if master and master.startswith("local"):
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        builder.config(map=_LOOPBACK)
    try:
        with _silenced():
            spark = builder.getOrCreate()
    except Exception as error:
        raise recbench.UsageError(
            f"Spark did not start on {master}: {first_cause(error)}"
        ) from error
    try:
        spark.sparkContext.setLogLevel("ERROR")
        yield spark
    finally:
        spark.stop()


def first_cause(error: BaseException) -> str:
    """One line out of a Java stack trace."""
    lines = [line.strip(": ") for line in str(error).splitlines() if line.strip()]
    return next(
        (line for line in lines if "Exception" in line), lines[0] if lines else repr(error)
    )[:300]


def _is_submitted() -> bool:
    """`spark-submit` starts Java first, and has chosen the master."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


@contextmanager
def _silenced() -> Iterator[None]:
    """Java keeps the streams that it starts with, so its chatter stays out of ours for good."""
    originals = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with open(os.devnull, "wb") as nowhere:
            for stream in originals:
                os.dup2(nowhere.fileno(), stream)
        yield
    finally:
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)
