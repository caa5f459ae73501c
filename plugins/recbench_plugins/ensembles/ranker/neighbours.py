"""The votes of users with a like history, and of those who passed through a like stretch of it."""

from typing import ClassVar

import numpy as np

import recbench
from recbench import Array, kernel
from recbench.kernels import largest
from recbench_plugins.ensembles.ranker.asking import LATEST, Batch, Features, Terms
from recbench_plugins.ensembles.ranker.paths import Paths, mark, shapes_of

NEIGHBOURS = 150
VISITS = 2000
"""Neighbours are sought among this many of each item's latest events."""
STRETCH = 12
"""The last events that a like stretch is matched on."""
REACH = 30
FADING = np.exp(-np.arange(128, dtype=np.float32) / 12)

History = tuple[Array, Array, Array]


class Neighbours:
    shapes: ClassVar = {
        "rarity": "items",
        "freshness": "tastes",
        **shapes_of("tastes"),
        **shapes_of("paths"),
    }

    def __init__(self, train: recbench.Ratings, paths: Paths, terms: Terms) -> None:
        pairs = train.in_order()
        self.tastes = Paths.of(pairs) if train.log else paths
        self.paths = paths if terms.recent else None
        self.rarity = ((train.item_counts + 2.0) ** -0.25).astype(np.float32)
        self.freshness = np.ones(len(pairs), np.float32)
        # Where each user is asked at a time of their own, a pair may be later than that.
        self.fades = terms.cut
        if self.fades and pairs.times is not None:
            ages = (pairs.times.max() - pairs.times) / terms.span
            self.freshness[:] = np.exp(-np.minimum(12 * ages, 30))[recbench.order_of(pairs.users)]

    def features(self, batch: Batch) -> Features:
        history = batch.histories.starts, batch.histories.events.items, self.rarity
        votes = np.zeros((4, *batch.candidates.shape), np.float32)
        recbench.in_parallel(
            _by_taste, self.tastes, self.freshness, history, batch.candidates, votes
        )
        names = ["votes", "near votes", "nearest vote", "fresh votes"][: 3 + self.fades]
        found = dict(zip(names, votes, strict=False))
        if self.paths:
            votes = np.zeros_like(votes)
            recbench.in_parallel(_by_stretch, self.paths, history, batch.candidates, votes)
            names = ["went on to", "went next to", "passed by", "nearest passed by"]
            found |= dict(zip(names, votes, strict=True))
        return found


@kernel
def _visits(paths: Paths, item: int) -> Array:
    end = paths.item_starts[item + 1]
    return paths.places[max(paths.item_starts[item], end - VISITS) : end]


@kernel
def _by_taste(
    first: int,
    step: int,
    paths: Paths,
    freshness: Array,
    history: History,
    candidates: Array,
    votes: Array,
) -> None:
    starts, items, rarity = history
    places = np.full(len(rarity), -1, np.int16)
    counted = np.full(len(rarity), -1, np.int32)
    shared, reached = (
        np.zeros(len(paths.starts), np.float32),
        np.empty(len(paths.starts), np.uint32),
    )
    for row in range(first, len(candidates), step):
        count, length = 0, 0.0
        for item in items[starts[row] : starts[row + 1]]:
            if counted[item] != row:
                counted[item], weight = row, rarity[item]
                length += weight
                for visit in _visits(paths, item):
                    reached[count] = user = paths.users[visit]
                    count += shared[user] == 0
                    shared[user] += weight
        likeness = np.empty(count, np.float32)
        for n, user in enumerate(reached[:count]):
            likeness[n] = shared[user] / np.sqrt(
                length * (paths.starts[user + 1] - paths.starts[user])
            )
            shared[user] = 0
        mark(places, candidates[row], True)
        for n in largest(likeness, NEIGHBOURS):
            end, like = paths.starts[reached[n] + 1], likeness[n]
            for event in range(max(paths.starts[reached[n]], end - 5 * LATEST), end):
                place = places[paths.items[event]]
                if place >= 0:
                    votes[0, row, place] += like
                    votes[1, row, place] += like**4
                    votes[2, row, place] += max(like - votes[2, row, place], 0)
                    votes[3, row, place] += like * freshness[event]
        mark(places, candidates[row], False)


@kernel
def _by_stretch(
    first: int, step: int, paths: Paths, history: History, candidates: Array, votes: Array
) -> None:
    """A match adds to a user's likeness, which fades with the distance from their last match."""
    starts, items, rarity = history
    places, anchors = np.full(len(rarity), -1, np.int16), np.zeros(len(paths.starts), np.int64)
    shared, reached = (
        np.zeros(len(paths.starts), np.float32),
        np.empty(len(paths.starts), np.uint32),
    )
    for row in range(first, len(candidates), step):
        count, end = 0, starts[row + 1]
        for event in range(max(starts[row], end - STRETCH), end):
            weight = rarity[items[event]] * FADING[2 * (end - 1 - event)]
            for visit in _visits(paths, items[event]):
                reached[count] = user = paths.users[visit]
                count += shared[user] == 0
                joined = shared[user] * FADING[min(abs(visit - anchors[user]), 127)] + weight
                if joined > shared[user]:
                    shared[user], anchors[user] = joined, visit
        likeness = np.empty(count, np.float32)
        for n in range(count):
            likeness[n], shared[reached[n]] = shared[reached[n]], 0
        mark(places, candidates[row], True)
        for n in largest(likeness, NEIGHBOURS):
            user, like = reached[n], likeness[n] ** 3
            anchor = anchors[user]
            last = min(paths.starts[user + 1], anchor + REACH + 1)
            for event in range(max(paths.starts[user], anchor - REACH), last):
                place = places[paths.items[event]]
                if place >= 0:
                    steps = abs(event - anchor)
                    votes[0, row, place] += like * FADING[3 * steps] * (event > anchor)
                    votes[1, row, place] += like * (event == anchor + 1)
                    votes[2, row, place] += like * FADING[steps]
                    votes[3, row, place] += max(like * FADING[steps] - votes[3, row, place], 0)
        mark(places, candidates[row], False)
