"""RMSprop."""

from __future__ import annotations

from collections.abc import Sequence

from eagerly import Tensor
from eagerly._C_ops import _rmsprop_step_
from eagerly.optim._fused import FusedOptimizer
from eagerly.optim.optimizer import Group, ParamsT


class RMSprop(FusedOptimizer):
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
        lr, decay, momentum = float(group["lr"]), float(group["weight_decay"]), group["momentum"]
        squares = [state["square_avg"] for state in self._advance(params, group)[0]]
        velocities = self._optional_buffers(params, "momentum_buffer") if momentum else ()
        means = self._optional_buffers(params, "grad_avg") if group["centered"] else ()
        options = lr, group["alpha"], group["eps"], decay, momentum, bool(group["maximize"])
        _rmsprop_step_(params, grads, squares, means, velocities, *options)
