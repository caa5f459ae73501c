"""Learning from a course, and keeping only the gain that its held lessons confirm."""

from typing import Any

import numpy as np

from recbench import Array
from recbench_plugins.ensembles.ranker import trees
from recbench_plugins.ensembles.ranker.course import Course
from recbench_plugins.ensembles.ranker.lessons import FEWEST, PLENTY, Lessons, count

SMALL_ROWS = 200_000
"""Up to this many, or after a cut in time, it learns again with the held lessons among the rest."""


def verdict(
    course: Course, rounds: int, options: dict[str, Any]
) -> tuple[int, trees.Scorer | None]:
    """The best source; and a scorer, if one does better than it on the held lessons."""
    taught, held, beside = course.divided()
    if min(count(taught), count(held)) < FEWEST:
        return int(course.merits.argmax()), None
    lessons, checks = Lessons.joined(taught), Lessons.joined(held)
    leader = max(
        range(len(course.merits)),
        key=lambda source: sum(part.ranked(source).sum() for part in (lessons, checks, *beside)),
    )
    options = {"max_depth": 4 + (len(lessons) > PLENTY) + (len(lessons) > 5 * PLENTY)} | options
    start = trees.blended(lessons, course.names)
    scorer = trees.boosted(start, lessons, checks, rounds, options)
    blend, whole = (checks.ndcgs(each.scores(checks.features)) for each in (start, scorer))
    # The held loss has vouched for the trees already, and nDCG is the noisier of the two.
    if _standard_errors(whole - blend) < -1:
        scorer, whole = start, blend
    if _standard_errors(whole - checks.ranked(leader)) <= 0.25:
        return leader, None
    if len(lessons.labels) < SMALL_ROWS or course.terms.cut:
        lessons = Lessons.joined([lessons, checks.thinned(course.density, course.rng), *beside])
        start = trees.blended(lessons, course.names)
        scorer = trees.boosted(start, lessons, None, scorer.size, options)
    return leader, scorer


def _standard_errors(gains: Array) -> float:
    """How many the mean lies above 0."""
    return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-12))
