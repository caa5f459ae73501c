"""The data that checks run on."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from recbench.arrays import Array
from recbench.data.ratings import Ratings
from recbench.data.rows import Pairs

SCALE = 1.0, 5.0


@dataclass(frozen=True)
class Example:
    """A few rows. The last user and the last item are cold."""

    rows: list[tuple[int, int, float]]
    seed: int

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @property
    def ratings(self) -> Ratings:
        users, items, values = (np.array(column) for column in zip(*self.rows, strict=True))
        user_ids, item_ids = (
            np.arange(codes.max() + 2).astype(str).astype(object) for codes in (users, items)
        )
        times = 3600.0 * self.rng().permutation(len(users))
        groups = {"all": user_ids.tolist()}
        return Ratings(users, items, values, user_ids, item_ids, times, None, SCALE, groups=groups)

    @property
    def pairs(self) -> Pairs:
        """Every user with every item."""
        ratings = self.ratings
        return Pairs(*np.divmod(np.arange(ratings.n_users * ratings.n_items), ratings.n_items))

    @property
    def scores(self) -> Array:
        """Members × items, on the scale."""
        return np.asarray(self.ratings.matrix().toarray()[:-1].clip(*SCALE), np.float64)

    def __str__(self) -> str:
        lines = [f"  {user:>4} {item:>4} {value:>6g}" for user, item, value in self.rows[:40]]
        lines += [f"  and {len(self.rows) - 40} more"] * (len(self.rows) > 40)
        return "\n".join(
            ["  user item rating", *lines, f"  seed {self.seed}; one more user and item are cold"]
        )


LARGE = Example(
    [(u, i, 1.0 + (u * i + u // 3) % 5) for u in range(20) for i in range(20) if (u + i) % 3], 0
)


def examples() -> st.SearchStrategy[Example]:
    row = st.tuples(st.integers(0, 7), st.integers(0, 7), st.integers(1, 5).map(float))
    few, many = (st.lists(row, min_size=n, max_size=40, unique_by=lambda r: r[:2]) for n in (1, 12))
    return st.builds(Example, few | many, st.integers(0, 99))


def require_same(left: Array, right: Array, problem: str, tolerance: float = 0) -> None:
    left, right = np.asarray(left), np.asarray(right)
    require(left.shape == right.shape, f"{problem}: the shapes are {left.shape} and {right.shape}")
    differing = np.flatnonzero(~np.isclose(left, right, tolerance, tolerance, equal_nan=True))
    if len(differing):
        raise AssertionError(
            f"{problem}: {left.flat[differing[0]]} against {right.flat[differing[0]]}"
        )


def require(condition: object, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)
