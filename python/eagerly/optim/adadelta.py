"""Adadelta."""

from __future__ import annotations

from collections.abc import Sequence

import eagerly
from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer, average_squares, descent_gradients
from eagerly.optim.optimizer import Group, ParamsT


class Adadelta(MultiTensorOptimizer):
    """Steps by the gradient, times the root mean square of past steps over that of past gradients."""

    _state_buffers = ("square_avg", "acc_delta")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "capturable": capturable,
            "foreach": foreach,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _check_options(self, options: Group) -> None:
        super()._check_options(options)
        if not 0 <= options["rho"] <= 1:
            raise ValueError(f"Adadelta: rho must be in [0, 1], got {options['rho']}")

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        rho, eps = group["rho"], group["eps"]
        states, _ = self._advance(params, group)
        grad_squares = [state["square_avg"] for state in states]
        move_squares = [state["acc_delta"] for state in states]
        grads = descent_gradients(params, grads, group)
        average_squares(grad_squares, grads, rho)
        grad_sizes = eagerly._foreach_sqrt_(eagerly._foreach_add(grad_squares, eps))
        move_sizes = eagerly._foreach_sqrt_(eagerly._foreach_add(move_squares, eps))
        moves = eagerly._foreach_mul_(eagerly._foreach_div_(move_sizes, grad_sizes), grads)
        average_squares(move_squares, moves, rho)
        eagerly._foreach_add_(params, moves, -float(group["lr"]))
