"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer, descent_gradients
from eagerly.optim.optimizer import Group, ParamsT


class SGD(MultiTensorOptimizer):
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
        grads = descent_gradients(params, grads, group)
        if momentum := group["momentum"]:
            velocities = self._accelerate(params, grads, momentum, group["dampening"])
            grads = eagerly._foreach_add(grads, velocities, alpha=momentum) if group["nesterov"] else velocities
        eagerly._foreach_add_(params, grads, alpha=-float(group["lr"]))

    def _accelerate(
        self, params: list[Tensor], grads: Sequence[Tensor], momentum: float, dampening: float
    ) -> list[Tensor]:
        """The new velocities. A parameter's first is its gradient."""
        states = [self.state[param] for param in params]
        moving, pushes = [], []
        for state, grad in zip(states, grads, strict=True):
            if state.get("momentum_buffer") is None:
                state["momentum_buffer"] = grad.clone()
            else:
                moving.append(state["momentum_buffer"])
                pushes.append(grad)
        if moving:
            eagerly._foreach_add_(eagerly._foreach_mul_(moving, momentum), pushes, alpha=1 - dampening)
        return [state["momentum_buffer"] for state in states]
