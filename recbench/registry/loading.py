"""Whatever the user calls their data, as filtered `Ratings`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from recbench.contracts.dataset import Dataset
from recbench.data.events import Scale
from recbench.data.filters import Filters, compact, with_test
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, count, suggestion
from recbench.registry.registry import Registry


def load(
    data: object = "ml-small",
    *,
    columns: str | Sequence[str] | None = None,
    layout: str | None = None,
    sheet: str | None = None,
    scale: Scale | None = None,
    min_rating: float | None = None,
    core: int | None = None,
    test: object = None,
    items: object = None,
    users: object = None,
    links: object = None,
    titles: object = None,
    attributes: bool = True,
    filtered: bool = True,
    registry: Registry | None = None,
) -> Ratings:
    """Ratings from a dataset's name, a file or a DataFrame. `test` becomes their one fold."""
    if scale is not None:
        if len(scale) != 2 or not scale[0] < scale[1]:
            raise UsageError("--scale takes the lowest rating, then a higher one.")
        scale = float(scale[0]), float(scale[1])
    registry = registry or Registry()
    ratings = _open(data, columns, scale, registry)
    filters = Filters(min_rating, core)
    if filtered and filters != Filters():
        ratings = compact(filters(ratings))
    if test is not None:
        tested = _open(test, columns, ratings.declared_scale, registry)
        note = f"tested on {tested.name} ({'; '.join([count(len(tested), 'row'), *tested.notes])})"
        ratings = with_test(ratings, tested.take(filters.reaching(tested))).noting(note)
    from recbench.reading import read_links, read_titles

    if any(option is not None for option in (layout, sheet, items, users)):
        raise NotImplementedError("layout, sheet, items and users")
    if titles is not None:
        ratings = ratings.replace(item_tables=(read_titles(titles), *ratings.item_tables))
    if links is not None:
        ratings = ratings.replace(links=read_links(links))
    if not attributes:
        tables = ratings.item_side.titles_only().tables
        ratings = ratings.replace(item_tables=tables, user_tables=(), links=None)
    return ratings


def is_file(data: object, registry: Registry) -> bool:
    """A dataset's name wins over a file of the same name, which `./` reaches."""
    if isinstance(data, str):
        return re.split(r"[(@]", data)[0].strip() not in registry.offers["dataset"]
    return isinstance(data, os.PathLike)


def _open(
    data: object, columns: str | Sequence[str] | None, scale: Scale | None, registry: Registry
) -> Ratings:
    from recbench.reading.reader import outside_scale, read_ratings

    if is_file(data, registry):
        if not os.path.exists(Path(str(data)).expanduser()):
            known = [*registry.offers["dataset"], *os.listdir()]
            hint = suggestion(str(data), known, "See `recbench list datasets`.")
            raise UsageError(f"{str(data)!r} is neither a file nor a dataset.{hint}")
        return read_ratings(data, columns=columns, scale=scale)
    if isinstance(data, str | Dataset):
        dataset = registry.build(Dataset, data)
        data = dataset.load().replace(name=str(dataset.spec()))
    if not isinstance(data, Ratings):
        return read_ratings(data, columns=columns, scale=scale)
    if scale and not data.implicit and (outside := outside_scale(data.values, scale)).any():
        value = data.values[outside.argmax()]
        raise UsageError(f"{data.name} has the rating {value:g}, which is outside --scale.")
    return data.replace(declared_scale=scale) if scale and not data.implicit else data
