"""Adagrad."""

from __future__ import annotations

from collections.abc import Sequence

import eagerly
from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer, State, descent_gradients
from eagerly.optim.optimizer import Group, ParamsT


class Adagrad(MultiTensorOptimizer):
    """Steps by the gradient over the root of the sum of all its squares so far."""

    _state_buffers = ("sum",)

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _check_options(self, options: Group) -> None:
        super()._check_options(options)
        self._require_non_negative(options, "lr_decay", "initial_accumulator_value")

    def _new_state(self, param: Tensor, group: Group) -> State:
        state = super()._new_state(param, group)
        state["sum"].fill_(group["initial_accumulator_value"])
        return state

    def add_param_group(self, param_group: Group) -> None:
        super().add_param_group(param_group)
        # PyTorch's Adagrad expects every parameter to have state, even before its first gradient.
        for param in param_group["params"]:
            self.state[param] = self._new_state(param, param_group)

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        lr, lr_decay = float(group["lr"]), group["lr_decay"]
        states, steps = self._advance(params, group)
        grads = descent_gradients(params, grads, group)
        sums = eagerly._foreach_addcmul_([state["sum"] for state in states], grads, grads)
        scales = eagerly._foreach_add_(eagerly._foreach_sqrt(sums), group["eps"])
        eagerly._foreach_addcdiv_(params, grads, scales, [-lr / (1 + (step - 1) * lr_decay) for step in steps])
