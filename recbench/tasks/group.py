"""One list, and one rating, for each group, scored against each member's own test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.compute.seeds import generator
from recbench.contracts.aggregator import Aggregator
from recbench.contracts.component import Component
from recbench.contracts.grouping import Grouping
from recbench.contracts.metric import RankingMetric
from recbench.contracts.splitter import Splitter
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, count
from recbench.ranking.fitted import Fitted
from recbench.ranking.listing import Listing
from recbench.ranking.pools import batches, known_items, pools, predict_blocks, speakers
from recbench.registry.registry import Registry
from recbench.tasks.base import Exam, Survey, fold_counts
from recbench.tasks.folds import Fold, NothingToScore
from recbench.tasks.marking import Answers, ListKey, RatingKey
from recbench.tasks.top_n import TopNTask


@dataclass(frozen=True)
class GroupTask(TopNTask):
    name = "group"
    unit = "group"
    default_metrics = ("ndcg@10", "min-ndcg@10", "zero-recall@10", "rmse", "mae")

    groups: Any = None
    aggregators: Sequence[Any] = ()

    @classmethod
    def of(cls, ratings: Ratings, registry: Registry, *arguments: Any, **options: Any) -> Self:
        grouping = options.get("groups") or ("given" if ratings.groups else "random(size=5)")
        specs = options.get("aggregators") or ("average", "least-misery", "gfar")
        rules = (registry.build_local(Aggregator, spec) for spec in specs)
        options["groups"] = registry.build_local(Grouping, grouping)
        options["aggregators"] = tuple({str(rule): rule for rule in rules}.values())
        return super().of(ratings, registry, *arguments, **options | {"all_users": True})

    def default_split(self, ratings: Ratings) -> str:
        return "holdout"

    def default_models(self, ratings: Ratings) -> list[str]:
        return ["popular", "ease", "als", *([] if ratings.implicit else ["pmf"])]

    def rehearsed(self) -> TopNTask:
        """A model gives each member's scores, and never sees a group."""
        metrics = [m for m in self.metrics if isinstance(m, RankingMetric)] or self.metrics
        return TopNTask(metrics, self.relevant, self.seen)

    @property
    def variants(self) -> list[str | None]:
        return [str(aggregator) for aggregator in self.aggregators]

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"all_users": None}

    def components(self) -> list[Component]:
        return [self.groups, *self.aggregators]

    def exam(self, fold: Fold, seed: int, survey: Survey | None = None) -> "GroupExam":  # type: ignore[override]
        test, repeated = fold.test, fold.in_training(fold.test)
        members = survey.members if survey else self._formed(fold, seed)
        kept, counts = self.scored(test, self.hits(test), repeated, seed)
        rows, readers = _rows_of_members(members, test, kept)
        if not len(rows):
            raise NothingToScore("No member of a group has a relevant test item.")
        sizes = np.diff(members.indptr)
        groups = np.repeat(np.arange(len(sizes)), sizes)
        lists = ListKey(fold, test.take(rows), repeated[rows], len(sizes), readers, groups, groups)
        rows, readers = _rows_of_members(members, test, ~repeated)
        ratings = RatingKey(fold, test.take(rows), repeated[rows], len(sizes), groups[readers])
        scored = int(np.count_nonzero(lists.truth.user_counts))
        counts["users_left_out"] += counts["users_scored"] - scored
        counts |= fold_counts(fold) | {"users_scored": scored, "groups": len(sizes)}
        activity = members @ fold.train.user_counts[fold.users] / sizes
        survey = Survey(members, np.arange(len(sizes)), activity, counts)
        return GroupExam(self.metrics, survey, ratings, lists, self, seed)

    def _formed(self, fold: Fold, seed: int) -> Sparse:
        """Groups × the data's users. A fuzzy member goes where their membership is largest."""
        from scipy.sparse import csr_array

        memberships = self.groups.memberships(fold.train, generator(seed, "groups"))
        memberships = csr_array(memberships, dtype=np.float32)[:-1]  # the spare is nobody
        memberships.eliminate_zeros()
        users, groups = memberships.nonzero()
        if (memberships.data != 1).any():
            users = np.unique(users)
            groups = memberships.argmax(axis=1)[users]
        originals = np.full(fold.train.n_users, -1)
        originals[fold.users] = np.arange(len(fold.users))
        users, groups = originals[users[originals[users] >= 0]], groups[originals[users] >= 0]
        if not len(users):
            raise UsageError(f"{self.groups} forms no group from {fold.train.name}.")
        groups = np.unique(groups, return_inverse=True)[1]
        shape = groups.max() + 1, len(fold.users)
        return csr_array((np.ones(len(users), np.float32), (groups, users)), shape=shape)

    @classmethod
    def notes(cls, total: Mapping[str, int], folds: int) -> list[str]:
        first, *rest = super().notes(total, folds)
        return [f"{first} {count(round(total['groups'] / folds), 'group')}.", *rest]

    def caveats(self, splitter: Splitter, ratings: Ratings) -> list[str]:
        return [
            *super().caveats(splitter, ratings),
            "RMSE does not measure lists; the list metrics do.",
        ]


@dataclass(frozen=True, eq=False)
class GroupExam(Exam):
    ratings: RatingKey
    lists: ListKey
    task: GroupTask
    seed: int

    def ask(self, fitted: Fitted) -> list[Answers]:
        from scipy.sparse import csr_array

        fold, members = self.lists.fold, self.survey.members
        rows = members.data, fold.users[members.indices], members.indptr
        groups = csr_array(rows, (members.shape[0], fold.train.n_users))
        voices = speakers(groups, generator(self.seed, "groups"))
        rules: Sequence[Aggregator] = self.task.aggregators
        rated = fitted.scale and not all(isinstance(m, RankingMetric) for m in self.metrics)
        ratings = self._ratings(fitted, voices) if rated else {}
        listings = self._lists(fitted, groups, voices) if self.task.depth else {}
        return [Answers(ratings.get(rule), *listings.get(rule, ())[:2]) for rule in rules]

    def _lists(self, fitted: Fitted, groups: Sparse, voices: Sequence[Array]) -> dict[Any, Any]:
        task, fold = self.task, self.lists.fold
        seen = fold.seen * (not task.allows_seen)
        known = known_items(groups, seen, task.groups.tolerated_share())
        listings = {rule: Listing.empty(len(voices), task.depth) for rule in task.aggregators}
        for group, pool in enumerate(pools(fitted, voices, known, task.depth, fold.allowed)):
            for rule, listing in listings.items():
                columns, scores = pool.choose(rule, task.depth)
                listing.items[group, : len(columns)] = pool.items[columns]
                listing.scores[group, : len(columns)] = scores
        return listings

    def _ratings(self, fitted: Fitted, voices: Sequence[Array]) -> dict[Aggregator, Array]:
        """The group's rating of each item that one of its members has in the test."""
        key, scale = self.ratings, fitted.train.scale
        cuts = np.searchsorted(key.units, np.arange(1, len(voices)))
        tested = np.split(key.fold.items[key.truth.items], cuts)
        merged: dict[Aggregator, list[Array]] = {
            a: [] for a in self.task.aggregators if a.gives_rating
        }
        for batch in batches(voices, fitted.train.n_items) if merged else ():
            items, places = zip(
                *(np.unique(tested[g], return_inverse=True) for g in batch), strict=True
            )
            output = predict_blocks(fitted, [voices[group] for group in batch], items)
            for block, place in zip(output, places, strict=True):
                for rule, parts in merged.items():
                    parts.append(rule.aggregate(np.clip(block, *scale), scale)[place])
        return {rule: np.concatenate(parts) for rule, parts in merged.items()}


def _rows_of_members(members: Sparse, test: Ratings, kept: Array) -> tuple[Array, Array]:
    """The `kept` test rows of each member of each group in turn, and whose each one is."""
    from scipy.sparse import csr_array

    rows = np.flatnonzero(kept)
    owned = csr_array((np.ones(len(rows)), (test.users[rows], rows)), (test.n_users, len(test)))
    readers, rows = owned[members.indices].nonzero()
    return rows, readers
