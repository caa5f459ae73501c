"""The facts that `recbench describe` prints."""

from datetime import UTC, datetime, timedelta

import numpy as np

from recbench.arrays import Array
from recbench.data.ratings import Ratings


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
        facts["times"] = f"{_day(np.nanmin(ratings.times))} to {_day(np.nanmax(ratings.times))}"
    if ratings.folds is not None:
        facts["official folds"] = str(ratings.folds.max() + 1)
    if ratings.groups:
        facts["groups"] = f"{len(ratings.groups):,}"
    return facts


def _spread(counts: Array) -> str:
    return f"{counts.min():,} to {counts.max():,}, median {np.median(counts):g}"


def _day(seconds: float) -> str:
    return str((datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)).date())
