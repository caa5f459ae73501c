"""Rating prediction from similar users."""

from typing import ClassVar

import recbench
from recbench import Array
from recbench_plugins.neighbours.knn import Knn


class UserKnn(Knn):
    """r̂ = bᵤᵢ + Σ sᵤᵥ (rᵥᵢ − bᵥᵢ) / (Σ sᵤᵥ + damping), over i's raters v that are most like u.

    It is `item-knn` with users and items in each other's place.
    """

    shapes: ClassVar = {
        "rows_.0": "users -> items",
        "rows_.1": "items -> users",
        "lengths_": "users",
    }

    def orient(self, users: Array, items: Array) -> tuple[Array, Array]:
        return items, users


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [UserKnn]
