"""The base of the optimizers whose whole step is one op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer

Key = TypeVar("Key")


def _all_at_once(params: list[Tensor]) -> list[tuple[list[Tensor], list[Tensor]]]:
    """The parameters that have gradients, with those gradients."""
    chosen, grads = [], []
    for param in params:
        if (grad := param.grad) is not None:
            chosen.append(param)
            grads.append(grad)
    return [(chosen, grads)] if chosen else []


def grouped(keys: list[Key], *lists: Sequence[Tensor]) -> list[tuple[Key, Sequence[Sequence[Tensor]]]]:
    """The lists, split by a key for each position. Usually there is one key. An empty list stays empty."""
    if keys.count(keys[0]) == len(keys):
        return [(keys[0], lists)]
    positions: dict[Key, list[int]] = {}
    for position, key in enumerate(keys):
        positions.setdefault(key, []).append(position)
    return [(key, [[items[i] for i in own] if items else items for items in lists]) for key, own in positions.items()]


class FusedOptimizer(MultiTensorOptimizer):
    """Its op groups the tensors by device and dtype, and makes batches of them where a device lacks its kernel."""

    _split = staticmethod(_all_at_once)
