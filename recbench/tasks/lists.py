"""What the tasks that ask for lists share: what is a hit, and whether a seen item may be listed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.compute.seeds import generator
from recbench.contracts.metric import RankingMetric
from recbench.contracts.splitter import Splitter
from recbench.data.calendar import DAY
from recbench.data.events import Events
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, count, suggestion
from recbench.ranking.fitted import Fitted
from recbench.tasks.base import Exam, Task
from recbench.tasks.folds import Fold, NothingToScore
from recbench.tasks.marking import Answers
from recbench.tasks.questions import Questions

REPEATING = 0.05
"""Seen items are allowed where more of the events than this repeat a pair on a later day."""
MAX_USERS = 30_000
"""Beyond this many test users in a fold, a sample is scored."""


@dataclass(frozen=True, eq=False)
class ListExam(Exam):
    questions: Questions
    depth: int

    def ask(self, fitted: Fitted) -> list[Answers]:
        listing = self.questions.put_to(fitted, self.depth)
        return [Answers(items=listing.items, scores=listing.scores)]


@dataclass(frozen=True)
class ListTask(Task):
    default_metrics: ClassVar[tuple[str, ...]] = ("ndcg@10", "recall@10", "coverage@10")

    relevant: float | tuple[str, ...] | None = None
    """The lowest rating that is a hit, or the kinds of event that are."""
    seen: Literal["allow", "exclude"] | None = None
    all_users: bool | None = None

    @classmethod
    def of(cls, ratings: Ratings, *arguments: Any, **options: Any) -> Self:
        if (relevant := options.get("relevant")) is not None:
            options["relevant"] = _understood(relevant, ratings)
        return super().of(ratings, *arguments, **options)

    def settled(self, train: Ratings, splitter: Splitter) -> Self:
        # Where a pair's events go together, no seen item can be a hit.
        repeating = not self.seen and splitter.cuts_log() and repeat_share(train) > REPEATING
        return replace(self, seen=self.seen or ("allow" if repeating else "exclude"))

    @property
    def allows_seen(self) -> bool:
        return self.seen == "allow"

    @property
    def depth(self) -> int:
        """The length of the longest list that a metric reads."""
        return max((m.k for m in self.metrics if isinstance(m, RankingMetric)), default=0)

    def baselines(self, ratings: Ratings) -> list[str]:
        """Those that apply, of the lists that any shop has already."""
        return ["popular", *["trending"] * ratings.timed, *["own-history"] * self.allows_seen]

    def learners(self, ratings: Ratings) -> list[str]:
        """Those that apply, of the models that use all that the data has."""
        return [*["content"] * ratings.item_side.described, "xgboost-ranker"]

    def like_bar(self, train: Ratings) -> float:
        return min(train.bar, self.relevant) if isinstance(self.relevant, float) else train.bar

    def decisions(self, ratings: Ratings) -> list[str]:
        said = [f"Seen items are {'allowed' if self.allows_seen else 'excluded'} (--seen)."]
        bar = self.like_bar(ratings)
        if not ratings.implicit and ratings.values.min() < np.float32(bar):
            said.append(f"A rating below {bar:g} is seen, but not liked (--relevant).")
        return said

    def is_hit(self, rows: Events) -> Array:
        """Which test events are right answers, whatever came before."""
        if isinstance(self.relevant, float):
            return np.asarray(rows.values >= np.float32(self.relevant))
        if self.relevant is None or rows.kinds is None:
            return rows.liked
        return np.asarray(rows.liked & np.isin(rows.kind_names, self.relevant)[rows.kinds])

    def scored(
        self, rows: Events, hits: Array, repeated: Array, seed: int
    ) -> tuple[Array, dict[str, int]]:
        """Which rows count, after repeats and a sample of their users; and how many do not."""
        barred = hits & repeated & (not self.allows_seen)
        users = np.flatnonzero(np.bincount(rows.users[hits & ~barred]))
        if not len(users):
            raise NothingToScore(
                "Every relevant test row repeats a training pair. Use --seen allow."
                if hits.any()
                else "No test row of a fold is relevant. See --relevant."
            )
        chosen = users
        if len(users) > MAX_USERS and not self.all_users:
            chosen = generator(seed, "sample").choice(users, MAX_USERS, replace=False)
        counts = {
            "users_scored": len(chosen),
            "users_left_out": int(np.count_nonzero(rows.user_counts)) - len(users),
            "users_not_sampled": len(users) - len(chosen),
            "repeats_left_out": int(barred.sum()),
        }
        return hits & ~barred & np.isin(rows.users, chosen), counts

    @classmethod
    def notes(cls, total: Mapping[str, int], folds: int) -> list[str]:
        notes = super().notes(total, folds)
        if left_out := round(total["users_left_out"] / folds):
            notes.append(
                "Left out of a fold, with no relevant test item to score: "
                f"{count(left_out, 'user')}."
            )
        if rest := total.get("users_not_sampled"):
            notes.append(
                f"Every row is scored on one seeded sample, of {total['users_scored']:,} among "
                f"{total['users_scored'] + rest:,} test users; --all-users scores all."
            )
        return notes


def repeat_share(train: Ratings) -> float:
    """The share of the events that repeat a pair on a later day than its first."""
    if not train.log or (times := train.log.columns.get("times")) is None:
        return 0
    days, first = times // DAY, np.full(len(train), np.inf)
    np.fmin.at(first, train.log.rows, days)
    return float(np.mean(days > first[train.log.rows]))


def targets(fold: Fold, truth: Events, asked: Array, size: int) -> Sparse:
    """Questions × items, for rows of the truth and the question that each one answers."""
    from scipy.sparse import csr_array

    items = fold.items[truth.items]
    known = items < fold.train.n_items - 1
    cells = asked[known], items[known]
    return csr_array((np.ones(known.sum(), np.float32), cells), (size, fold.train.n_items))


def _understood(relevant: Any, ratings: Ratings) -> float | tuple[str, ...]:
    if not (ratings.implicit or isinstance(relevant, tuple)):
        with suppress(ValueError):
            if np.isfinite(bar := float(relevant)):
                return bar
    if not ratings.kind_names:
        lacks = "ratings or kinds of event" if ratings.implicit else "kinds of event"
        raise UsageError(f"--relevant {relevant} needs {lacks}, and {ratings.name} has none.")
    text = f"{relevant:g}" if isinstance(relevant, float) else relevant
    known = {name.casefold(): name for name in ratings.kind_names}
    words = [word.strip() for word in (text.split(",") if isinstance(text, str) else text)]
    for word in words:
        if word.casefold() not in known:
            hint = suggestion(word, ratings.kind_names, f"It has {', '.join(ratings.kind_names)}.")
            raise UsageError(f"{ratings.name} has no event {word!r}.{hint}")
    return tuple(known[word.casefold()] for word in words)
