"""Adam."""

from __future__ import annotations

from collections.abc import Sequence

import eagerly
from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer, average_squares, descent_gradients
from eagerly.optim.optimizer import Group, ParamsT


class Adam(MultiTensorOptimizer):
    """Steps by the running mean of the gradient over the root of the running mean of its square."""

    _state_buffers = ("exp_avg", "exp_avg_sq")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        lr, (beta1, beta2) = float(group["lr"]), map(float, group["betas"])
        states, steps = self._advance(params, group)
        means = [state["exp_avg"] for state in states]
        squares: Sequence[Tensor] = [state["exp_avg_sq"] for state in states]
        grads = descent_gradients(params, grads, group)
        eagerly._foreach_lerp_(means, grads, 1 - beta1)
        average_squares(squares, grads, beta2)
        if group["amsgrad"]:
            squares = eagerly._foreach_maximum_(self._optional_buffers(params, "max_exp_avg_sq"), squares)
        # Both means start at zero; dividing by 1 - beta**step removes that bias.
        scales = eagerly._foreach_mul_(eagerly._foreach_sqrt(squares), [(1 - beta2**step) ** -0.5 for step in steps])
        eagerly._foreach_add_(scales, group["eps"])
        eagerly._foreach_addcdiv_(params, means, scales, [-lr / (1 - beta1**step) for step in steps])
