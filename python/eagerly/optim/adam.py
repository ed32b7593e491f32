"""Adam."""

from __future__ import annotations

from collections.abc import Sequence

from eagerly import Tensor
from eagerly._C_ops import _adam_step_
from eagerly.optim._fused import FusedOptimizer, grouped
from eagerly.optim.optimizer import Group, ParamsT


class Adam(FusedOptimizer):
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
        lr, (beta1, beta2), decay = float(group["lr"]), group["betas"], float(group["weight_decay"])
        decoupled, maximize = bool(group["decoupled_weight_decay"]), bool(group["maximize"])
        states, steps = self._advance(params, group)
        means = [state["exp_avg"] for state in states]
        squares = [state["exp_avg_sq"] for state in states]
        peaks = self._optional_buffers(params, "max_exp_avg_sq") if group["amsgrad"] else ()
        # A parameter that has sometimes had no gradient is at an earlier step.
        for step, (own, slopes, means_, squares_, peaks_) in grouped(steps, params, grads, means, squares, peaks):
            _adam_step_(
                own,
                slopes,
                means_,
                squares_,
                peaks_,
                step,
                lr,
                float(beta1),
                float(beta2),
                group["eps"],
                decay,
                decoupled,
                maximize,
            )
