"""What a column's name means, and where in a file the table starts."""

import re
from collections import Counter
from collections.abc import Sequence

_WORDS = {
    "user": "user uid u customer member reviewer rater account visitor profile client person "
    "viewer listener reader username",
    "item": "item iid i movie film product book isbn asin song track artist album article "
    "business game anime sku video recipe joke stockcode",
    "count": "count quantity qty plays playcount weight",
    "event": "event eventtype action",
    "rating": "rating ratings r score stars star overall grade vote rate bookrating userrating",
    "time": "time timestamp ts date datetime createdat ratedat updatedat eventtime ratingdate "
    "reviewdate unixtime unixreviewtime invoicedate",
    "title": "title name movietitle itemtitle booktitle itemname moviename productname description",
    "group": "group household team",
}
_ROLES = {word: role for role, words in _WORDS.items() for word in words.split()}
_STARTS_WITH_NUMBER = re.compile(r"\s*[-+]?[.,]?\d")

HEAD_ROWS = 100
"""How many rows at the top of a file decide its layout."""


def plain(name: str) -> str:
    """A name without case, punctuation or RecBole's type: `User ID:token` is `userid`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().casefold())


def role_of(name: str) -> str | None:
    word = plain(name)
    role = _ROLES.get(word.removesuffix("id"))
    return _ROLES.get(word) or (role if role in ("user", "item", "group") else None)


def find_start(rows: Sequence[Sequence[str]], names: Sequence[str] = ()) -> tuple[int, bool]:
    """The index of the table's first row among a file's first rows, and whether it is a header.

    `names` are columns that the user asked for, which identify a header too.
    """
    wanted = {plain(name) for name in names} - {""}
    for index, row in enumerate(rows):
        if index and any(cell.strip().replace(".", "", 1).isdigit() for cell in row):
            continue  # data, even if its ids are words such as `u` and `film`
        if len({role_of(cell) for cell in row} - {None}) >= 2:
            return index, True
        if len(wanted) >= 2 and wanted <= set(map(plain, row)):
            return index, True
    filled = [index for index, row in enumerate(rows) if sum(bool(c.strip()) for c in row) >= 2]
    first_data = next((i for i in filled if any(map(_STARTS_WITH_NUMBER.match, rows[i]))), None)
    if first_data is None:
        first = filled[0] if filled else 0
        return first, any(len(cell) > 1 and role_of(cell) for cell in rows[first])
    width = Counter(len(rows[index]) for index in filled).most_common(1)[0][0]
    above = [i for i in filled if i < first_data and len(rows[i]) == width]
    if above and _unlike_the_data(rows[above[-1]], [rows[i] for i in filled if i >= first_data]):
        return above[-1], True
    return (above[0] if above else first_data), False


def _unlike_the_data(row: Sequence[str], data: Sequence[Sequence[str]]) -> bool:
    """Whether the row has a word in a column that otherwise holds numbers."""
    for column, cell in enumerate(row):
        below = [other[column] for other in data if column < len(other) and other[column].strip()]
        if cell.strip() and below and all(map(_STARTS_WITH_NUMBER.match, below)):
            return True
    return False
