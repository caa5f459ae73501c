"""SASRec's transformer, as a function of a dictionary of weights."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import recbench
from recbench import Array
from recbench_plugins.neural import hardware
from recbench_plugins.neural.packing import Sequences

CPU_BATCH, GPU_BATCH = 1 << 12, 1 << 16
"""Events that are read at once to answer."""


def initial_weights(
    items: int, length: int, factors: int, layers: int, rng: np.random.Generator
) -> dict[str, Array]:
    """Positions start as sinusoids, from which attention soon learns what is recent."""
    angles = np.arange(length)[:, None] / (2 * length) ** (np.arange(factors) // 2 * 2 / factors)
    weights = {
        "items": rng.normal(0, 0.02, (items, factors)),
        "positions": 0.2 * np.sin(angles + np.arange(factors) % 2 * np.pi / 2),
        "last.gain": np.ones(factors),
        "last.bias": np.zeros(factors),
    }
    for layer in range(layers):
        for name in ("query", "key", "value", "mixed", "hidden", "output"):
            weights[f"{layer}.{name}.matrix"] = rng.normal(0, 0.5, (factors,) * 2) / factors**0.5
            weights[f"{layer}.{name}.bias"] = np.zeros(factors)
        for name in ("attending", "feeding"):
            weights[f"{layer}.{name}.gain"] = np.ones(factors)
            weights[f"{layer}.{name}.bias"] = np.zeros(factors)
    return {name: values.astype(np.float32) for name, values in weights.items()}


def states(
    weights: Mapping[str, Tensor],
    vectors: Tensor,
    positions: Tensor,
    layers: int,
    heads: int,
    drop: Callable[[Tensor], Tensor] = lambda values: values,
    *,
    only_last: bool = False,
) -> Tensor:
    """The state after each of rows × width items, given their vectors, or after each row's last.

    An item at position p attends to itself and the p before it, so a row may hold many sequences.
    """

    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, weights[f"{name}.matrix"], weights[f"{name}.bias"])

    def normed(name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(
            x, x.shape[-1:], weights[f"{name}.gain"], weights[f"{name}.bias"]
        )

    x = drop(vectors * vectors.shape[-1] ** 0.5 + weights["positions"][positions])
    hidden = _hidden(positions, x.dtype)
    for layer in range(layers):
        seen = asking = normed(f"{layer}.attending", x)
        if only_last and layer == layers - 1:
            x, asking, hidden = x[:, -1:], asking[:, -1:], hidden[:, :, -1:]
        parts = {"query": asking, "key": seen, "value": seen}
        query, key, value = (
            linear(f"{layer}.{name}", part).view(*part.shape[:2], heads, -1).transpose(1, 2)
            for name, part in parts.items()
        )
        # Written out, since on a CPU torch's fused attention takes several times as long in bf16.
        attention = (query * query.shape[-1] ** -0.5 @ key.mT).add_(hidden).softmax(-1)
        x = x + drop(linear(f"{layer}.mixed", (attention @ value).transpose(1, 2).flatten(2)))
        inner = drop(linear(f"{layer}.hidden", normed(f"{layer}.feeding", x)).relu())
        x = x + drop(linear(f"{layer}.output", inner))
    return normed("last", x)


def last_states(
    weights: Mapping[str, Array], sequences: Sequences, layers: int, heads: int
) -> Array:
    """The state after each sequence, or zeros after an empty one."""
    device, (length, factors) = hardware.device(), weights["positions"].shape
    tensors = {k: torch.tensor(v, device=device) for k, v in weights.items() if k != "items"}
    last = np.zeros((len(sequences.lengths), factors), np.float32)
    batches = sequences.endings(length, CPU_BATCH if device.type == "cpu" else GPU_BATCH)
    with recbench.holding_threads(torch):
        for rows, items, positions in batches:
            vectors = torch.as_tensor(weights["items"][items], device=device)
            places = torch.as_tensor(positions, device=device)
            found = states(tensors, vectors, places, layers, heads, only_last=True)
            last[rows] = found[:, 0].cpu().numpy()
    return last


def _hidden(positions: Tensor, dtype: torch.dtype) -> Tensor:
    """Rows × 1 × width × width: 0 where one item may attend to another, and otherwise −∞."""
    columns = torch.arange(positions.shape[1], device=positions.device)
    later = torch.where(columns > columns[:, None], -torch.inf, 0).to(dtype)
    return later.T[columns - positions].add_(later)[:, None]
