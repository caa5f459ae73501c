"""One list, and one rating, for each group, scored against each member's own test rows."""

from collections.abc import Sequence

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.contracts.metric import Lists, Predictions, RankingMetric
from recbench.contracts.model import Model
from recbench.data.events import Scale
from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.ranking import outputs
from recbench.ranking.pools import batches, known_items, pools, predict_blocks, speakers
from recbench.ranking.ties import Ties, judged
from recbench.tasks.base import Answers, Fold, Survey
from recbench.tasks.top_n import TopNTask, pattern, popularity


class GroupTask(TopNTask):
    name = "group"
    unit = "group"
    options = ("relevant", "groups", "aggregators")
    default_metrics = ("ndcg@10", "min-ndcg@10", "zero-recall@10", "rmse", "mae")
    default_models = ("popular", "ease", "als", "pmf")
    default_aggregators = ("average", "least-misery", "gfar")

    @classmethod
    def default_grouping(cls, ratings: Ratings) -> str:
        return "given" if ratings.groups else "random(size=5)"

    def form_groups(self, train: Ratings, rng: np.random.Generator) -> Sparse:
        """Groups × users. A fuzzy member goes where their membership is largest."""
        from scipy.sparse import csr_array

        assert self.grouping
        memberships = csr_array(self.grouping.memberships(train, rng), dtype=np.float32)
        memberships.eliminate_zeros()
        users, groups = memberships.nonzero()
        if (memberships.data != 1).any():
            users = np.unique(users)
            groups = memberships.argmax(axis=1)[users]
        if not len(users):
            raise UsageError(f"{self.grouping} forms no group from {train.name}.")
        groups = np.unique(groups, return_inverse=True)[1]
        shape = groups.max() + 1, train.n_users
        return csr_array((np.ones(len(users), np.float32), (groups, users)), shape=shape)

    def survey(self, fold: Fold) -> Survey:
        assert fold.groups is not None
        counts = super().survey(fold).counts
        relevant = self.hits(fold.test).user_counts
        scored = np.intersect1d(fold.groups.indices, np.flatnonzero(relevant))
        if not len(scored):
            raise UsageError("No member of a group has a relevant test item.")
        sizes = np.diff(fold.groups.indptr)
        counts.update(users_scored=len(scored), users_left_out=len(relevant) - len(scored))
        counts.update(groups=len(sizes))
        activity = fold.groups @ fold.train.user_counts / sizes
        return Survey(
            np.arange(len(sizes)), activity, fold.groups @ fold.test.user_counts > 0, counts
        )

    def ask(self, model: Model, fold: Fold, rng: np.random.Generator) -> list[Answers]:
        assert fold.groups is not None
        ties = Ties.draw(fold.train.n_users, fold.train.n_items, rng)
        members = speakers(fold.groups, rng)
        scale = outputs.rating_scale(model, fold.train)
        lists = self._lists(model, fold, members, scale, ties) if self.depth else {}
        rated = scale and not all(isinstance(metric, RankingMetric) for metric in self.metrics)
        ratings = self._ratings(model, fold, members, scale) if scale and rated else {}
        return [Answers(ratings.get(label), lists.get(label)) for label in self.aggregators]

    def _lists(
        self, model: Model, fold: Fold, members: Sequence[Array], scale: Scale | None, ties: Ties
    ) -> dict[str, Lists]:
        assert self.grouping
        assert fold.groups is not None
        known = known_items(fold.groups, pattern(fold.train), self.grouping.tolerated_share())
        items = {label: np.full((len(members), self.depth), -1) for label in self.aggregators}
        for group, pool in enumerate(pools(model, members, known, scale, ties, self.depth)):
            for label, aggregator in self.aggregators.items():
                columns, _ = pool.choose(aggregator, self.depth)
                items[label][group, : len(columns)] = pool.items[columns]
        hits = self.hits(fold.test)
        groups, users = fold.groups.nonzero()
        scored = hits.user_counts[users] > 0
        groups, relevant = groups[scored], pattern(hits)[users[scored]]
        return {
            label: judged(groups, len(members), lists[groups], relevant, popularity(fold.train))
            for label, lists in items.items()
        }

    def _ratings(
        self, model: Model, fold: Fold, members: Sequence[Array], scale: Scale
    ) -> dict[str, Predictions]:
        """The group's rating of each item that one of its members has in the test."""
        assert fold.groups is not None
        test = fold.test
        raters = {label: a for label, a in self.aggregators.items() if a.gives_rating}
        tested = test.matrix()[fold.groups.indices]
        starts = tested.indptr[fold.groups.indptr]
        rows = np.split(tested.indices, starts[1:-1])
        merged: dict[str, list[Array]] = {label: [] for label in raters}
        for batch in batches(members, test.n_items) if raters else ():
            items, places = zip(
                *(np.unique(rows[g], return_inverse=True) for g in batch), strict=True
            )
            output = predict_blocks(model, [members[group] for group in batch], items)
            for block, place in zip(output, places, strict=True):
                for label, aggregator in raters.items():
                    merged[label].append(aggregator.aggregate(np.clip(block, *scale), scale)[place])
        units = np.repeat(np.arange(len(members)), np.diff(starts))
        return {
            label: Predictions(units, len(members), np.concatenate(parts), tested.data)
            for label, parts in merged.items()
        }
