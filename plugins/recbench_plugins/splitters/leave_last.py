"""Each user's latest rows."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import Array, param
from recbench_plugins.splitters.temporal import times_of


class LeaveLast(recbench.Splitter):
    """Tests on each user's latest rows.

    A user who has no more rows than that stays in training. Equal times are ordered by the seed.
    """

    rows: int = param(1, ge=1, help="Rows to hold out for each user.")

    def split(
        self, ratings: recbench.Ratings, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        times, counts = times_of(ratings, self), ratings.user_counts
        shuffled = rng.permutation(len(ratings))
        by_time = shuffled[np.argsort(times[shuffled], kind="stable")]
        # One sort of user and position together is several times faster than a stable one.
        keys = np.sort(
            ratings.users[by_time].astype(np.int64) * len(ratings) + np.arange(len(ratings))
        )
        users, positions = np.divmod(keys, len(ratings))
        from_end = np.cumsum(counts)[users] - np.arange(len(ratings))
        tested = np.zeros(len(ratings), bool)
        tested[by_time[positions[(from_end <= self.rows) & (counts[users] > self.rows)]]] = True
        yield ~tested, tested


@recbench.hookimpl
def recbench_splitters() -> list[type[recbench.Splitter]]:
    return [LeaveLast]
