"""Stochastic gradient descent."""

from __future__ import annotations

import eagerly
from eagerly.optim.optimizer import Optimizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from eagerly import Tensor
    from eagerly.optim.optimizer import Group, Params


class SGD(Optimizer):
    """Steps against the gradient, or against a running sum of gradients if `momentum` is not 0."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
        }
        super().__init__(params, defaults)

    def _check_options(self, options: Group) -> None:
        self._require_non_negative(options, "lr", "momentum", "weight_decay")
        if options["nesterov"] and (options["momentum"] == 0 or options["dampening"] != 0):
            raise ValueError("SGD: nesterov needs a momentum above 0 and a dampening of 0")

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        if group["maximize"]:
            grads = eagerly._foreach_neg(grads)
        if group["weight_decay"]:
            grads = eagerly._foreach_add(grads, params, alpha=group["weight_decay"])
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
