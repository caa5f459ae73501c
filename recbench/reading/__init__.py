"""The file reader, for plugins. Import it inside `load`: it brings pyarrow with it."""

from recbench.data.attributes import Attribute, Attributes, Links
from recbench.data.filters import compact, with_test
from recbench.data.ids import codes_of
from recbench.reading.attributes import read_attributes, read_links, read_titles
from recbench.reading.cells import MISSING, encode
from recbench.reading.files import read_delimited, read_table
from recbench.reading.folders import parts_of, refuse_table_formats
from recbench.reading.formats.delimited import find_separator
from recbench.reading.numbers import read_numbers, read_ratings_column
from recbench.reading.reader import read_events, read_ratings
from recbench.reading.roles.asking import split_columns
from recbench.reading.roles.columns import assign_roles
from recbench.reading.side_tables import read_groups, read_history, read_ids, read_pairs
from recbench.reading.table import Hints, Table
from recbench.reading.times import is_day_first, read_times

__all__ = [
    "MISSING",
    "Attribute",
    "Attributes",
    "Hints",
    "Links",
    "Table",
    "assign_roles",
    "codes_of",
    "compact",
    "encode",
    "find_separator",
    "is_day_first",
    "parts_of",
    "read_attributes",
    "read_delimited",
    "read_events",
    "read_groups",
    "read_history",
    "read_ids",
    "read_links",
    "read_numbers",
    "read_pairs",
    "read_ratings",
    "read_ratings_column",
    "read_table",
    "read_times",
    "read_titles",
    "refuse_table_formats",
    "split_columns",
    "with_test",
]
