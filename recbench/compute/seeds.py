"""Every generator derives from the seed, its purpose and the fold, and from nothing else."""

from typing import Literal, get_args

import numpy as np

Purpose = Literal["split", "groups", "fit", "ties", "tuning", "intervals"]


def generator(seed: int, purpose: Purpose, fold: int = 0) -> np.random.Generator:
    key = get_args(Purpose).index(purpose), fold
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
