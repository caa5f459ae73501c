"""How many of a user's relevant items a list holds, and how high. Each equals trec_eval's."""

import numpy as np

import recbench
from recbench import Array, Lists


class Ndcg(recbench.RankingMetric):
    """Σ hitⱼ / log₂(j + 1), divided by the same sum for a perfect list."""

    def statistics(self, outcome: Lists) -> Array:
        return outcome.means(ndcg(outcome, self.k))


class Recall(recbench.RankingMetric):
    """Hits, divided by the number of relevant items."""

    def statistics(self, outcome: Lists) -> Array:
        return outcome.means(outcome.hits.sum(axis=1) / outcome.relevant)


class Precision(recbench.RankingMetric):
    """Hits, divided by K."""

    def statistics(self, outcome: Lists) -> Array:
        return outcome.means(outcome.hits.sum(axis=1) / self.k)


class Map(recbench.RankingMetric):
    """The sum of the precision at each hit, divided by the number of relevant items."""

    def statistics(self, outcome: Lists) -> Array:
        precisions = outcome.hits.cumsum(axis=1) / _ranks(outcome)
        return outcome.means((precisions * outcome.hits).sum(axis=1) / outcome.relevant)


class Mrr(recbench.RankingMetric):
    """One over the rank of the first hit, or 0 without one."""

    def statistics(self, outcome: Lists) -> Array:
        return outcome.means((outcome.hits / _ranks(outcome)).max(axis=1))


class HitRate(recbench.RankingMetric):
    """1 if the list has a hit, or else 0."""

    def statistics(self, outcome: Lists) -> Array:
        return outcome.means(outcome.hits.any(axis=1))


def ndcg(lists: Lists, k: int) -> Array:
    discounts = 1 / np.log2(np.arange(k) + 2)
    ideal = discounts.cumsum()[np.minimum(lists.relevant, k) - 1]
    return np.asarray(lists.hits @ discounts[: lists.hits.shape[1]] / ideal)


def _ranks(lists: Lists) -> Array:
    return np.arange(lists.hits.shape[1]) + 1


@recbench.hookimpl
def recbench_metrics() -> list[type[recbench.Metric]]:
    return [Ndcg, Recall, Precision, Map, Mrr, HitRate]
