"""The models that are trained. Each builder takes the library, and gives the same weights and batches in either."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Workload(NamedTuple):
    model: Any
    blocks: list[Any]  # what FSDP2 is told to gather together. Eagerly gets its default, each module alone.
    loss: Callable[[Any], Any]  # takes the model as it is wrapped


def _seed(lib: Any, model: Any) -> None:
    random = np.random.default_rng(0)
    for weights in model.state_dict().values():
        if weights.ndim > 1:
            values = random.standard_normal(tuple(weights.shape), np.float32) / math.sqrt(weights.shape[-1])
            weights.copy_(lib.from_numpy(values))
        elif not bool((weights == 1).all()):  # the scale of a norm stays
            weights.zero_()


def perceptron(
    lib: Any, rank: int, width: int = 708, layers: int = 16, batch: int = 64, seeds: bool = True
) -> Workload:
    """By default 8.0M parameters."""
    linears = [lib.nn.Linear(width, width) for _ in range(layers)]
    model = lib.nn.Sequential(*(layer for linear in linears for layer in (linear, lib.nn.ReLU())))[:-1]
    if seeds:
        _seed(lib, model)
    x, y = lib.from_numpy(np.random.default_rng(rank).standard_normal((2, batch, width), np.float32))
    return Workload(model, linears, lambda wrapped: lib.nn.functional.mse_loss(wrapped(x), y))


def gpt(lib: Any, rank: int) -> Workload:
    """6 layers of width 384 over 4,096 tokens, 13.8M parameters, on 4 sequences of 128."""
    nn, width, heads, words, length = lib.nn, 384, 6, 4096, 128

    class Block(nn.Module):  # type: ignore[name-defined, misc]
        def __init__(self) -> None:
            super().__init__()
            self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.mlp = nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
            )

        def forward(self, x: Any) -> Any:
            q, k, v = self.qkv(self.norm(x)).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
            x = x + self.out(
                nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
            )
            return x + self.mlp(x)

    class GPT(nn.Module):  # type: ignore[name-defined, misc]
        def __init__(self) -> None:
            super().__init__()
            self.tokens, self.positions = nn.Embedding(words, width), nn.Embedding(length, width)
            self.blocks = nn.Sequential(*(Block() for _ in range(6)))
            self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, words, bias=False)

        def forward(self, ids: Any) -> Any:
            return self.head(self.norm(self.blocks(self.tokens(ids) + self.positions(lib.arange(length)))))

    model = GPT()
    _seed(lib, model)
    ids = lib.from_numpy(np.random.default_rng(rank).integers(0, words, (4, length + 1)))
    inputs, labels = ids[:, :-1].contiguous(), ids[:, 1:].flatten()
    return Workload(
        model, list(model.blocks), lambda wrapped: nn.functional.cross_entropy(wrapped(inputs).flatten(0, 1), labels)
    )


BUILDERS: dict[str, Callable[[Any, int], Workload]] = {"MLP": perceptron, "GPT": gpt}
