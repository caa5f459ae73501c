"""Made-up ratings of any size."""

import numpy as np

import recbench
from recbench import Array, param


class Synthetic(recbench.Dataset):
    """Made-up ratings from 1 to 5, with long-tailed activity and planted factors.

    A rating is 3.5 plus two biases, a product of factors and noise, rounded. Who rates what does
    not depend on taste, and the times carry no signal.
    """

    ratings: int = param(100_000, ge=1, le=10**9, help="Number of rows.")
    users: int | None = param(None, ge=1, help="Most users; by default one for 60 rows.")
    items: int | None = param(None, ge=1, help="Most items; by default 4·√ratings.")
    factors: int = param(5, ge=1, le=1000, help="Rank of the planted structure.")
    noise: float = param(0.6, ge=0, help="Deviation of what no model can predict.")
    seed: int = param(0, ge=0, help="Seed of the data, apart from the experiment's.")

    def load(self) -> recbench.Ratings:
        from recbench.reading import compact

        rng = np.random.default_rng(self.seed)
        root = int(np.sqrt(self.ratings)) + 1
        n_users, n_items = self.users or max(root, self.ratings // 60), self.items or 4 * root
        if self.ratings > n_users * n_items:
            raise recbench.UsageError(f"{self}: there are more ratings than users × items.")
        users, items = np.divmod(self._cells(n_users, n_items, rng), n_items)
        values = 3.5 + rng.normal(0, self.noise, self.ratings)
        values += rng.normal(0, 0.4, n_users)[users] + rng.normal(0, 0.4, n_items)[items]
        for _ in range(self.factors):
            taste = rng.normal(0, 0.6 / np.sqrt(self.factors), n_users)
            values += taste[users] * rng.normal(size=n_items)[items]
        user_ids, item_ids = (
            np.arange(1, n + 1).astype(str).astype(object) for n in (n_users, n_items)
        )
        times = rng.integers(1_600_000_000, 1_700_000_000, self.ratings)
        values = values.round().clip(1, 5)
        return compact(
            recbench.Ratings(users, items, values, user_ids, item_ids, times, None, (1.0, 5.0))
        )

    def _cells(self, n_users: int, n_items: int, rng: np.random.Generator) -> Array:
        """Distinct cells of the matrix, in random order, drawn by activity and popularity."""
        activity, popularity = rng.lognormal(0, 1, n_users), rng.lognormal(0, 1.4, n_items)
        if n_users * n_items <= 5 * self.ratings:  # too full to draw and reject
            waits = rng.exponential(size=n_users * n_items) / np.outer(activity, popularity).ravel()
            return rng.permutation(np.argpartition(waits, self.ratings - 1)[: self.ratings])
        cells = np.empty(0, np.int64)
        while (missing := self.ratings - len(cells)) > 0:
            size = 100 + missing * 3 // 2
            users, items = (
                np.repeat(np.arange(len(weights)), rng.multinomial(size, weights / weights.sum()))
                for weights in (activity, popularity)
            )
            cells = np.sort(np.concatenate([cells, users * n_items + rng.permutation(items)]))
            cells = cells[np.diff(cells, prepend=-1) > 0]
        return rng.permutation(cells)[: self.ratings]


@recbench.hookimpl
def recbench_datasets() -> list[type[recbench.Dataset]]:
    return [Synthetic]
