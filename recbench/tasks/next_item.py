"""Each test event is a question, asked with all of that user's earlier events as the history."""

import numpy as np

from recbench.arrays import Array, order_of
from recbench.contracts.model import Model
from recbench.contracts.splitter import Splitter
from recbench.data.events import Events
from recbench.data.histories import Histories
from recbench.data.ids import codes_of
from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.registry.registry import Registry
from recbench.tasks.base import Survey, survey_of_users
from recbench.tasks.folds import Fold
from recbench.tasks.lists import ListExam, ListTask, targets
from recbench.tasks.marking import ListKey
from recbench.tasks.questions import Questions


class NextItemTask(ListTask):
    name = "next-item"
    default_metrics = ("ndcg@10", "hit-rate@10", "coverage@10")
    sequential = True

    def default_split(self, ratings: Ratings) -> str:
        return "rolling" if ratings.spans_time else "leave-last"

    def default_models(self, ratings: Ratings) -> list[str]:
        return [
            *self.baselines(ratings),
            "item-cosine",
            "ease",
            "next-ridge",
            *self.learners(ratings),
        ]

    def validation(self, splitter: Splitter, registry: Registry) -> Splitter:
        if splitter.respects_time:
            return splitter.validation()
        if not splitter.fixed_test:
            raise UsageError(
                f"The {splitter.name} split would train on what comes after the next item. "
                "Use --split rolling, temporal or leave-last."
            )
        return registry.build(Splitter, "leave-last")

    def remark(self, model: Model) -> str | None:
        return None if model.can("scores_for") else "takes no history, so it was asked by user"

    def exam(self, fold: Fold, seed: int, survey: Survey | None = None) -> ListExam:
        events = fold.test.events
        events = events.take(order_of(events.users))
        repeated = events.repeats() | fold.in_training(events)
        kept, counts = self.scored(events, self.is_hit(events), repeated, seed)
        truth, each = events.take(kept), np.arange(kept.sum())
        users, units = np.unique(truth.users, return_inverse=True)
        timelines, lengths = _timelines(fold, events, users)
        questions = Questions(
            fold.users[truth.users],
            targets(fold, truth, each, len(each)),
            fold,
            self.allows_seen,
            lambda: timelines,
            units,
            lengths[kept],
        )
        counts |= {"test_rows": len(events), "tied_rows": _tied(questions, truth)}
        key = ListKey(
            fold, truth, repeated[kept], len(users), each, each, units, warm=lengths[kept] > 0
        )
        survey = survey or survey_of_users(fold, users, counts)
        return ListExam(self.metrics, survey, None, key, questions, self.depth)


def _timelines(fold: Fold, events: Events, users: Array) -> tuple[Histories, Array]:
    """The training and then the test events of `users`, and how many precede each test event.

    `events` are by user, and in order. An item outside the catalogue enters no history.
    """
    train = fold.train.events
    places, coded = np.full(events.n_users, -1), np.full(train.n_users, -1)
    places[users] = coded[fold.users[users]] = np.arange(len(users))
    earlier = train.take(coded[train.users] >= 0)
    items = fold.items[events.items]
    told = (places[events.users] >= 0) & (items < train.n_items - 1)
    later = events.columns() | {"users": places[events.users], "items": items}
    later["quantities"] = events.counts
    if events.kinds is not None:  # a kind that training lacks is told as its first
        later["kinds"] = codes_of(events.kind_names, np.array(train.kind_names)).clip(0)[
            events.kinds
        ]
    columns = earlier.columns() | {"users": coded[earlier.users]}
    joined = {name: np.concatenate([c, later[name][told]]) for name, c in columns.items()}
    log = train.replace(**joined, user_ids=np.arange(len(users)))
    before = told.cumsum() - told
    before -= before[np.searchsorted(events.users, events.users)]
    return Histories.of(log, fold.users[users]), before + train.user_counts[
        fold.users[events.users]
    ]


def _tied(questions: Questions, truth: Events) -> int:
    timelines, lengths = questions.timelines(), np.asarray(questions.lengths)
    if truth.times is None or timelines.events.times is None:
        return 0
    last = (timelines.starts[questions.places] + lengths - 1)[lengths > 0]
    return int((timelines.events.times[last] == truth.times[lengths > 0]).sum())
