"""Groups that are known already."""

from pathlib import Path

import numpy as np

import recbench
from recbench import param
from recbench_plugins.groupings.tastes import hard


class Given(recbench.Grouping):
    """The dataset's own groups, or those in a file of group and member. Groups may overlap."""

    file: Path | None = param(None, help="A table with a row for each member of each group.")

    def __post_init__(self) -> None:
        self.file = self.file and self.file.expanduser().resolve()

    def memberships(self, train: recbench.Ratings, rng: np.random.Generator) -> recbench.Sparse:
        from recbench.reading import codes_of, read_groups

        groups = read_groups(self.file) if self.file else train.groups
        if not groups:
            raise recbench.UsageError(
                f'{train.name} has no groups. Name a file: given("groups.csv").'
            )
        pairs = list(
            {(n, member): None for n, members in enumerate(groups.values()) for member in members}
        )
        users = codes_of((member for _, member in pairs), train.user_ids)
        if self.file and (users < 0).any():
            recbench.notice(
                f"{self.file.name}: left out {(users < 0).sum():,} of its members, whom "
                f"{train.name} lacks, such as {pairs[users.argmin()][1]!r}."
            )
        return hard(users[users >= 0], np.array([n for n, _ in pairs])[users >= 0], train.n_users)


@recbench.hookimpl
def recbench_groupings() -> list[type[recbench.Grouping]]:
    return [Given]
