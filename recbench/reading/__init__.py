"""The file reader, for plugins. Import it inside `load`: it brings pyarrow with it."""

from recbench.data.filters import compact, with_test
from recbench.data.ids import codes_of
from recbench.reading.cells import MISSING
from recbench.reading.columns import assign_roles, split_columns
from recbench.reading.delimited import find_separator, read_delimited
from recbench.reading.reader import read_ratings
from recbench.reading.side_tables import read_groups, read_titles
from recbench.reading.table import Table

__all__ = [
    "MISSING",
    "Table",
    "assign_roles",
    "codes_of",
    "compact",
    "find_separator",
    "read_delimited",
    "read_groups",
    "read_ratings",
    "read_titles",
    "split_columns",
    "with_test",
]
