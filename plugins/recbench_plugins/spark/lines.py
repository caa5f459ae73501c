"""The lines of text files, which Spark may cut anywhere between two of them."""

import re
from typing import NoReturn

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import recbench
from recbench import reading

HEAD_ROWS = 100
_OPENING = r'(?<=^|[,;:|\t ])"'
_QUOTED = _OPENING + r'(?:[^"]++|"")*+"'


def below_header(lines: DataFrame, name: str, columns: str | None) -> tuple[DataFrame, list[bytes]]:
    """The lines that hold rows, as bytes, and those that stand above them in each file."""
    if len(lines.columns) > 1:
        refuse(name, f"its column {lines.columns[1]!r} lies in the names of folders")
    file, line = F.col("_metadata.file_path"), F.col("value").cast("binary")
    lines = lines.where(F.col("value").rlike(r"[^\s,;|]"))
    top = lines.where("_metadata.file_block_start = 0").select(line, file).head(HEAD_ROWS)
    if not top:
        raise recbench.UsageError(f"{name} is empty.")
    first = [bytes(row[0]) for row in top if row[1] == top[0][1]]
    if first[0].startswith(b"{"):  # JSON lines have neither a header nor a newline in a cell
        return lines.select(line), []
    if not lines.where(F.regexp_replace("value", _QUOTED, "").rlike(rf"\x00|{_OPENING}")).isEmpty():
        refuse(name, "a quoted cell spans lines, or it is no plain text")
    table = reading.read_delimited(b"\n".join(first), name, reading.split_columns(columns))
    start = int(re.sub(r"\D", "", table.place(0))) - 1 if len(table.columns[0]) else len(first)
    if head := first[:start]:
        headed = F.count_distinct(F.when(line == head[-1], file))
        if len(set(lines.agg(headed, F.count_distinct(file)).head())) > 1:
            refuse(name, "its files do not all have the same header")
        lines = lines.where(~line.isin(*head))
    return lines.select(line), head


def refuse(name: str, reason: str) -> NoReturn:
    raise recbench.UsageError(f"Spark cannot read {name} in pieces: {reason}. Save it as Parquet.")
