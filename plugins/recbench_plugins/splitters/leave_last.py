"""Each user's latest rows."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import Array, param
from recbench_plugins.splitters.in_time import InTime


class _Rows(recbench.Splitter):
    rows: int = param(1, ge=1, help="Events to hold out for each user.")


class LeaveLast(InTime, _Rows):
    """Tests on each user's latest events. Without times, the file's order is the order.

    A user who has no more events than that stays in training.
    """

    def split(
        self, ratings: recbench.Events, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        places = np.arange(len(ratings), dtype=np.float64)
        times = places if ratings.times is None else self.times_of(ratings)
        late = _candidates(ratings, times, min(self.rows, len(ratings)))
        ties = -places[late] if self.keeps_order else rng.random(len(late))
        late = late[np.lexsort((ties, -times[late], ratings.users[late]))]
        users = ratings.users[late]
        tested = np.zeros(len(ratings), bool)
        tested[late[np.arange(len(late)) - np.searchsorted(users, users) < self.rows]] = True
        yield ~tested, tested

    def resized(self, share: float, rows: recbench.Events) -> recbench.Splitter:
        """At most half of a usual history, so that most users are still tested."""
        lengths = rows.user_counts[rows.user_counts > 0]
        return self.fresh(
            {"rows": max(1, int(min(share * lengths.mean(), np.median(lengths) / 2)))}
        )


def _candidates(ratings: recbench.Events, times: Array, n: int) -> Array:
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
