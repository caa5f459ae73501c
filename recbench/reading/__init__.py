"""The file reader, for plugins. Import it inside `load`: it brings pyarrow with it."""

from recbench.data.attributes import Attribute, Attributes, Links
from recbench.data.filters import compact, with_test
from recbench.data.ids import codes_of
from recbench.reading.cells import MISSING
from recbench.reading.columns import assign_roles, split_columns
from recbench.reading.delimited import find_separator, read_delimited
from recbench.reading.files import read_table
from recbench.reading.reader import read_ratings
from recbench.reading.side_tables import read_groups, read_links, read_titles
from recbench.reading.table import Table

__all__ = [
    "MISSING",
    "Attribute",
    "Attributes",
    "Links",
    "Table",
    "assign_roles",
    "codes_of",
    "compact",
    "find_separator",
    "read_delimited",
    "read_groups",
    "read_links",
    "read_ratings",
    "read_table",
    "read_titles",
    "split_columns",
    "with_test",
]
