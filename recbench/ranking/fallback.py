"""What is trending: the list for a user of whom a model knows nothing."""

import numpy as np

from recbench.arrays import Array
from recbench.data.calendar import read_span, usual_span
from recbench.data.events import Events
from recbench.data.ratings import Ratings

_HALF_LIVES = 2.0 ** np.arange(-3, 6)
"""Those that are tried, in spans."""
_REHEARSED_SPANS = 4
_STEPS = 16
"""Parts of a span, within which all events count as equally old."""


def trending(ratings: Ratings, half_life: float | None = None) -> Array:
    """For each item, its likes, each halved in weight for every `half_life` seconds of its age.

    A user counts once, at their latest event. Without times nothing fades, so this is popularity.
    """
    likes = ratings.as_interactions()
    if likes.times is None or not likes.timed or not len(likes):
        return likes.item_counts.astype(np.float32)
    halvings = (likes.times.max() - likes.times) / (half_life or best_half_life(likes.as_log()))
    weights = np.exp2(-np.minimum(halvings, 100))
    return np.bincount(likes.items, weights, likes.n_items).astype(np.float32)


def best_half_life(events: Events) -> float:
    """The one whose faded counts best foretell each of the log's last few spans, by the cosine."""
    from scipy.sparse import csr_array

    assert events.times is not None
    span = read_span(usual_span(events.times))
    ages = np.minimum((events.times.max() - events.times) * _STEPS // span, 1 << 12).astype(int)
    counts = csr_array((np.ones(len(events), np.float32), (events.items, ages)))
    steps, fits = np.arange(counts.shape[1]), np.zeros(len(_HALF_LIVES))
    for cut in range(_STEPS, _STEPS * _REHEARSED_SPANS + 1, _STEPS):
        later = counts @ ((steps < cut) & (steps >= cut - _STEPS))
        spans = np.maximum(steps - cut, 0)[:, None] / _STEPS
        earlier = counts @ (np.exp2(-spans / _HALF_LIVES) * (steps >= cut)[:, None])
        lengths = np.linalg.norm(earlier, axis=0) * np.linalg.norm(later)
        fits += later @ earlier / np.maximum(lengths, 1e-30)
    return float(span * _HALF_LIVES[::-1][fits[::-1].argmax()])
