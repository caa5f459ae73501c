"""Rating prediction from similar items."""

from typing import ClassVar

import recbench
from recbench import Array
from recbench_plugins.neighbours.knn import Knn


class ItemKnn(Knn):
    """r̂ = bᵤᵢ + Σ sᵢⱼ (rᵤⱼ − bᵤⱼ) / (Σ sᵢⱼ + damping), over u's items j that are most like i.

    Koren 2010. The similarity compares residuals around the baseline b, and is shrunk by
    (n − 1) / (n − 1 + shrinkage) for n common raters. It is computed while predicting, so memory is
    linear in the catalogue. A cold user or item gets the baseline.
    """

    shapes: ClassVar = {
        "rows_.0": "items -> users",
        "rows_.1": "users -> items",
        "lengths_": "items",
    }

    def orient(self, users: Array, items: Array) -> tuple[Array, Array]:
        return users, items


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [ItemKnn]
