"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from eagerly import Tensor
from eagerly._C_ops import _sgd_step_, zeros_like
from eagerly.optim._fused import FusedOptimizer, grouped
from eagerly.optim.optimizer import Group, ParamsT


class SGD(FusedOptimizer):
    """Steps against the gradient, or against a running sum of gradients if `momentum` is not 0."""

    _state_scalars: ClassVar[dict[str, float]] = {}

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float | Tensor = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _check_options(self, options: Group) -> None:
        super()._check_options(options)
        self._require_non_negative(options, "momentum")
        if options["nesterov"] and (options["momentum"] == 0 or options["dampening"] != 0):
            raise ValueError("SGD: nesterov needs a momentum above 0 and a dampening of 0")

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        lr, decay, momentum = float(group["lr"]), float(group["weight_decay"]), group["momentum"]
        options = lr, momentum, group["dampening"], decay, bool(group["nesterov"]), bool(group["maximize"])
        if not momentum:
            _sgd_step_(params, grads, (), False, *options)
            return
        buffers, are_new = [], []
        for param in params:
            buffer = self.state[param].get("momentum_buffer")
            are_new.append(buffer is None)
            buffers.append(zeros_like(param) if buffer is None else buffer)
        for is_first, (own, slopes, velocities) in grouped(are_new, params, grads, buffers):
            _sgd_step_(own, slopes, velocities, is_first, *options)
            if is_first:
                for param, velocity in zip(own, velocities, strict=True):
                    self.state[param]["momentum_buffer"] = velocity
