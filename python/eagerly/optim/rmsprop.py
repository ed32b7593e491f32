"""RMSprop."""

from __future__ import annotations

from collections.abc import Sequence

import eagerly
from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer, average_squares, descent_gradients
from eagerly.optim.optimizer import Group, ParamsT


class RMSprop(MultiTensorOptimizer):
    """Steps by the gradient over its running root mean square, or over its standard deviation if `centered`."""

    _state_buffers = ("square_avg",)

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "alpha": alpha,
            "eps": eps,
            "centered": centered,
            "weight_decay": weight_decay,
            "capturable": capturable,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _check_options(self, options: Group) -> None:
        super()._check_options(options)
        self._require_non_negative(options, "momentum")
        if not 0 <= options["alpha"] <= 1:
            raise ValueError(f"RMSprop: alpha must be in [0, 1], got {options['alpha']}")

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        lr, alpha, momentum = float(group["lr"]), group["alpha"], group["momentum"]
        states, _ = self._advance(params, group)
        squares: Sequence[Tensor] = [state["square_avg"] for state in states]
        velocities = self._optional_buffers(params, "momentum_buffer") if momentum else None
        grads = descent_gradients(params, grads, group)
        average_squares(squares, grads, alpha)
        if group["centered"]:
            means = eagerly._foreach_lerp_(self._optional_buffers(params, "grad_avg"), grads, 1 - alpha)
            squares = eagerly._foreach_addcmul(squares, means, means, -1)
        scales = eagerly._foreach_add_(eagerly._foreach_sqrt(squares), group["eps"])
        if velocities is None:
            eagerly._foreach_addcdiv_(params, grads, scales, -lr)
        else:
            eagerly._foreach_addcdiv_(eagerly._foreach_mul_(velocities, momentum), grads, scales)
            eagerly._foreach_add_(params, velocities, -lr)
