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
        times = times_of(ratings, self)
        late = _candidates(ratings, times, min(self.rows, len(ratings)))
        late = late[np.lexsort((rng.random(len(late)), -times[late], ratings.users[late]))]
        users = ratings.users[late]
        tested = np.zeros(len(ratings), bool)
        tested[late[np.arange(len(late)) - np.searchsorted(users, users) < self.rows]] = True
        yield ~tested, tested


def _candidates(ratings: recbench.Ratings, times: Array, n: int) -> Array:
    """A few rows, which spare sorting all: among them are the last `n` of each user who has more.

    Deal a user's rows into `n` piles. At least `n` rows are as late as the earliest pile's latest.
    """
    enough = ratings.user_counts > n
    owners = np.cumsum(enough) * enough  # 0 for all the others
    latest = np.full((owners.max() + 1) * n, -np.inf)
    np.maximum.at(latest, (owners * n)[ratings.users] + np.arange(len(times)) % n, times)
    floors = np.where(enough, latest.reshape(-1, n).min(axis=1)[owners], np.inf)
    return np.flatnonzero(times >= floors[ratings.users])


@recbench.hookimpl
def recbench_splitters() -> list[type[recbench.Splitter]]:
    return [LeaveLast]
