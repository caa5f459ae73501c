"""The file reader, for plugins. Import it inside `load`: it brings pyarrow with it."""

from recbench.data.cells import MISSING, codes_of
from recbench.data.columns import assign_roles, split_columns
from recbench.data.delimited import find_separator, read_delimited
from recbench.data.filters import compact, with_test
from recbench.data.reader import read_ratings
from recbench.data.side_tables import read_groups, read_titles
from recbench.data.table import Table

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
