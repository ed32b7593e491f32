"""Adamax."""

from __future__ import annotations

from collections.abc import Sequence

import eagerly
from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer, descent_gradients
from eagerly.optim.optimizer import Group, ParamsT


class Adamax(MultiTensorOptimizer):
    """Adam with a decaying maximum of the gradient's size in place of its root mean square."""

    _state_buffers = ("exp_avg", "exp_inf")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        lr, (beta1, beta2) = float(group["lr"]), map(float, group["betas"])
        states, steps = self._advance(params, group)
        grads = descent_gradients(params, grads, group)
        means = eagerly._foreach_lerp_([state["exp_avg"] for state in states], grads, 1 - beta1)
        peaks = eagerly._foreach_mul_([state["exp_inf"] for state in states], beta2)
        eagerly._foreach_maximum_(peaks, eagerly._foreach_add_(eagerly._foreach_abs(grads), group["eps"]))
        eagerly._foreach_addcdiv_(params, means, peaks, [-lr / (1 - beta1**step) for step in steps])
