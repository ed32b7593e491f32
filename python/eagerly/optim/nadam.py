"""NAdam."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer, average_squares, descent_gradients
from eagerly.optim.optimizer import Group, ParamsT


class NAdam(MultiTensorOptimizer):
    """Adam with Nesterov's look-ahead, and a momentum that warms up (Dozat, 2016)."""

    _state_scalars: ClassVar[dict[str, float]] = {"step": 0.0, "mu_product": 1.0}
    _state_buffers = ("exp_avg", "exp_avg_sq")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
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
            "momentum_decay": momentum_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _check_options(self, options: Group) -> None:
        super()._check_options(options)
        self._require_non_negative(options, "momentum_decay")

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        lr, (beta1, beta2) = float(group["lr"]), map(float, group["betas"])
        states, steps = self._advance(params, group)
        grad_rates, mean_rates = [], []
        for state, step in zip(states, steps, strict=True):
            now, ahead = (beta1 * (1 - 0.96 ** (at * group["momentum_decay"]) / 2) for at in (step, step + 1))
            product = state["mu_product"].mul_(now).item()
            grad_rates.append(-lr * (1 - now) / (1 - product))
            mean_rates.append(-lr * ahead / (1 - product * ahead))
        grads = descent_gradients(params, grads, group)
        means = eagerly._foreach_lerp_([state["exp_avg"] for state in states], grads, 1 - beta1)
        squares = [state["exp_avg_sq"] for state in states]
        average_squares(squares, grads, beta2)
        scales = eagerly._foreach_sqrt_(eagerly._foreach_div(squares, [1 - beta2**step for step in steps]))
        eagerly._foreach_add_(scales, group["eps"])
        eagerly._foreach_addcdiv_(params, grads, scales, grad_rates)
        eagerly._foreach_addcdiv_(params, means, scales, mean_rates)
