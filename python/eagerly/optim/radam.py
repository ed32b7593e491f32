"""RAdam."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import eagerly
from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer, average_squares, descent_gradients
from eagerly.optim.optimizer import Group, ParamsT


class RAdam(MultiTensorOptimizer):
    """Adam that takes plain momentum steps until its mean square is reliable (Liu et al., 2020)."""

    _state_buffers = ("exp_avg", "exp_avg_sq")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "decoupled_weight_decay": decoupled_weight_decay,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        lr, (beta1, beta2) = float(group["lr"]), map(float, group["betas"])
        states, steps = self._advance(params, group)
        grads = descent_gradients(params, grads, group)
        means = eagerly._foreach_lerp_([state["exp_avg"] for state in states], grads, 1 - beta1)
        squares = [state["exp_avg_sq"] for state in states]
        average_squares(squares, grads, beta2)
        plain: list[tuple[Any, ...]] = []
        adaptive: list[tuple[Any, ...]] = []
        for param, mean, square, step in zip(params, means, squares, steps, strict=True):
            rate = -lr / (1 - beta1**step)
            if (factor := _rectifier(beta2, step)) is None:
                plain.append((param, mean, rate))
            else:
                adaptive.append((param, mean, square, rate * factor))
        if plain:
            eagerly._foreach_add_(*zip(*plain, strict=True))
        if adaptive:
            moved, directions, variances, rates = zip(*adaptive, strict=True)
            scales = eagerly._foreach_add_(eagerly._foreach_sqrt(variances), group["eps"])
            eagerly._foreach_addcdiv_(moved, directions, scales, rates)


def _rectifier(beta2: float, step: float) -> float | None:
    """The factor of an adaptive step, with the mean square's bias removed. None while that spans too few gradients."""
    filled = 1 - beta2**step
    longest = 2 / (1 - beta2) - 1
    span = longest - 2 * step * beta2**step / filled
    if span <= 5:
        return None
    return math.sqrt(filled * (span - 4) * (span - 2) * longest / ((longest - 4) * (longest - 2) * span))
