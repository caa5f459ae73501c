"""Tables with several events on a row, turned into tables with one."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbench.arrays import Array
from recbench.messages import UsageError
from recbench.reading.cells import read_texts
from recbench.reading.roles import looks
from recbench.reading.roles.names import role_of
from recbench.reading.table import Table, text_column

LAYOUTS = ("rows", "lists", "matrix")


def is_list(column: pa.ChunkedArray) -> bool:
    return pa.types.is_nested(column.type) and hasattr(column.type, "value_type")


def unfold_lists(table: Table, owner: int, member: int | None) -> Table:
    """A row for each member of each list, in order. Without a column of lists, a row is one."""
    members = [i for i in range(len(table.columns)) if i != owner] if member is None else [member]
    if not members:
        raise UsageError(f"{table.source} has one column, and so no lists.")
    table = table.whole([owner, *members])
    if len(members) == 1:
        lists = as_lists(table, members[0]).combine_chunks()
        rows, cells = pc.list_parent_indices(lists).to_numpy(), pa.chunked_array([lists.flatten()])
    else:
        rows, _, cells = _filled_cells(table, members)
    return _unfolded(table, rows, {"user": table.columns[owner].take(rows), "item": cells})


def unfold_matrix(table: Table) -> Table:
    """A row for each filled cell of a table with a row for each user and a column for each item."""
    if not table.names or len(table.names) < 2:
        raise UsageError(
            f"{table.source}: --layout matrix needs the items in the first row, after a cell that "
            "is empty or says `user`, and the users in the first column."
        )
    header, table = table.names, table.whole()
    rows, places, cells = _filled_cells(table, list(range(1, len(header))))
    sides = [table.columns[0].take(rows), text_column(header[1:]).take(places)]
    users, items = sides[::-1] if role_of(header[0]) in ("item", "title") else sides
    return _unfolded(table, rows, {"user": users, "item": items, "rating": cells})


def as_lists(table: Table, index: int, *, spaces: bool = True) -> pa.ChunkedArray:
    """A column of lists, or of text split at its commas, semicolons or bars, or else its spaces."""
    if is_list(table.columns[index]):
        return table.columns[index]
    codes, texts = read_texts(table, index)
    marks = next((mark for mark in "\t|;," if any(mark in text for text in texts)), None)
    marks = marks or (r"\s" if spaces else r"\n")
    member = re.compile(rf"""\s*(?:"([^"]*)"|'([^']*)'(?=[{marks}]|$)|([^{marks}]+))""")
    bare = (re.sub(r"(?s)^[\[{](.*)[\]}]$", r"\1", text) for text in texts)
    lists = [[own for found in member.findall(t) if (own := "".join(found).strip())] for t in bare]
    return pa.chunked_array([pa.array(lists, pa.list_(pa.string())).take(codes % len(texts))])


def holds_lists(table: Table, user: int, item: int) -> bool:
    """Whether each user has one row, with what seem to be several items in one cell."""
    users, cells = table.sample(user), table.sample(item)
    if len(set(users)) < len(users) or len(users) < 2:
        return False
    words = (
        len(cells) >= looks.ENOUGH / 2 and sum("," in c or "|" in c for c in cells) > len(cells) / 2
    )
    return words or (looks.like_lists(cells) and not looks.like_dates(cells))


def _filled_cells(table: Table, indices: list[int]) -> tuple[Array, Array, pa.ChunkedArray]:
    """The row, the place among `indices` and the content of each filled cell, row by row."""
    columns = [table.columns[index] for index in indices]
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    masks = [
        pc.not_equal(c, "").fill_null(False)
        if c.type == pa.string()
        else pc.invert(c.is_null(nan_is_null=True))
        for c in columns
    ]
    found = [np.flatnonzero(mask.to_numpy()).astype(np.int32) for mask in masks]
    rows, places = np.concatenate(found), np.repeat(np.arange(len(found)), list(map(len, found)))
    chunks = [
        c for each, mask in zip(columns, masks, strict=True) for c in each.filter(mask).chunks
    ]
    order = np.argsort(rows, kind="stable")
    return rows[order], places[order], pa.chunked_array(chunks, columns[0].type).take(order)


def _unfolded(table: Table, rows: Array, columns: dict[str, pa.ChunkedArray]) -> Table:
    def place(row: int) -> str:
        return table.place(int(rows[row]))

    return replace(table, names=list(columns), columns=list(columns.values()), place=place)
