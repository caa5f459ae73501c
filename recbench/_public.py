"""Everything that `recbench.<name>` reaches."""

from recbench.api import compare, fit
from recbench.arrays import Array, Sparse
from recbench.compute.compiling import kernel
from recbench.compute.embedding import embed
from recbench.compute.phases import watch_phases
from recbench.compute.resources import draw_seed, in_parallel, require_memory, threads
from recbench.contracts.aggregator import Aggregator
from recbench.contracts.component import Component
from recbench.contracts.engine import Engine, Limits, Work
from recbench.contracts.learner import Learner
from recbench.contracts.metric import Lists, Metric, Predictions, RankingMetric
from recbench.contracts.model import Model, blocks
from recbench.contracts.parameters import param
from recbench.contracts.sources import Dataset, Grouping, Splitter
from recbench.contracts.spec import Spec
from recbench.data.attributes import Attribute, Attributes, Links
from recbench.data.entities import Entities
from recbench.data.events import Events, Scale
from recbench.data.histories import Histories
from recbench.data.ratings import Ratings
from recbench.data.rows import Pairs
from recbench.messages import say_compiling
from recbench.ranking.pools import GROUP_SAMPLE, LARGE_GROUP, Pool
from recbench.registry.loading import load
from recbench.registry.registry import Registry
from recbench.results.leaderboard import Leaderboard
from recbench.running.experiment import Experiment
from recbench.serving.recommender import Recommender

__all__ = [
    "GROUP_SAMPLE",
    "LARGE_GROUP",
    "Aggregator",
    "Array",
    "Attribute",
    "Attributes",
    "Component",
    "Dataset",
    "Engine",
    "Entities",
    "Events",
    "Experiment",
    "Grouping",
    "Histories",
    "Leaderboard",
    "Learner",
    "Limits",
    "Links",
    "Lists",
    "Metric",
    "Model",
    "Pairs",
    "Pool",
    "Predictions",
    "RankingMetric",
    "Ratings",
    "Recommender",
    "Registry",
    "Scale",
    "Sparse",
    "Spec",
    "Splitter",
    "Work",
    "blocks",
    "compare",
    "draw_seed",
    "embed",
    "fit",
    "in_parallel",
    "kernel",
    "load",
    "param",
    "require_memory",
    "say_compiling",
    "threads",
    "watch_phases",
]
