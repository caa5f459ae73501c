"""The data in words: one line on how it was understood, and the facts of its shape."""

import numpy as np

from recbench.arrays import Array
from recbench.data.calendar import day
from recbench.data.ratings import Ratings
from recbench.messages import count


def summary(ratings: Ratings) -> str:
    size = (
        f"{count(len(ratings), 'interaction' if ratings.implicit else 'rating')} by "
        f"{count(ratings.n_users, 'user')} of {count(ratings.n_items, 'item')}"
    )
    scale = "no ratings" if ratings.implicit else "scale {:g} to {:g}".format(*ratings.scale)
    return f"{ratings.name}: {'; '.join([size, scale, *ratings.notes])}."


def shape(ratings: Ratings) -> dict[str, str]:
    facts = {
        "name": ratings.name,
        "interactions" if ratings.implicit else "ratings": f"{len(ratings):,}",
        "users": f"{ratings.n_users:,}",
        "items": f"{ratings.n_items:,}",
        "density": f"{100 * len(ratings) / ratings.n_users / ratings.n_items:.3g}%",
        "rows per user": _spread(ratings.user_counts),
        "rows per item": _spread(ratings.item_counts),
    }
    if not ratings.implicit:
        _, mean, deviation = ratings.standardised()
        facts["scale"] = "{:g} to {:g}".format(*ratings.scale)
        facts["mean"] = f"{mean:.4g}, with deviation {deviation:.4g}"
    if ratings.times is not None and not np.isnan(ratings.times).all():
        facts["times"] = f"{day(np.nanmin(ratings.times))} to {day(np.nanmax(ratings.times))}"
    if ratings.folds is not None:
        facts["official folds"] = str(ratings.folds.max() + 1)
    if ratings.groups:
        facts["groups"] = f"{len(ratings.groups):,}"
    return facts


def _spread(counts: Array) -> str:
    return f"{counts.min():,} to {counts.max():,}, median {np.median(counts):g}"
