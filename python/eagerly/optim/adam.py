"""Adam, and its form with decoupled weight decay."""

from __future__ import annotations

import eagerly
from eagerly.optim.optimizer import Optimizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from eagerly import Tensor
    from eagerly.optim.optimizer import Group, Params


class Adam(Optimizer):
    """Steps by the running mean of the gradient over the root of the running mean of its square."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def _check_options(self, options: Group) -> None:
        self._require_non_negative(options, "lr", "eps", "weight_decay")
        betas = options["betas"]
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"{type(self).__name__}: betas must be two numbers in [0, 1), got {betas}")

    def _update(self, params: list[Tensor], grads: Sequence[Tensor], group: Group) -> None:
        states = [self.state[param] for param in params]
        for param, state in zip(params, states, strict=True):
            if not state:
                # The count is a tensor so that the state has PyTorch's layout.
                state["step"] = eagerly.zeros((), dtype=eagerly.float64)
                state["exp_avg"] = eagerly.zeros_like(param)
                state["exp_avg_sq"] = eagerly.zeros_like(param)
            if group["amsgrad"] and "max_exp_avg_sq" not in state:
                state["max_exp_avg_sq"] = eagerly.zeros_like(param)
        steps = [state["step"].add_(1).item() for state in states]
        lr = float(group["lr"])
        beta1, beta2 = group["betas"]

        if group["maximize"]:
            grads = eagerly._foreach_neg(grads)
        if decay := group["weight_decay"]:
            if group["decoupled_weight_decay"]:
                eagerly._foreach_mul_(params, 1 - lr * decay)
            else:
                grads = eagerly._foreach_add(grads, params, alpha=decay)

        means = eagerly._foreach_lerp_([state["exp_avg"] for state in states], grads, 1 - beta1)
        squares = eagerly._foreach_mul_([state["exp_avg_sq"] for state in states], beta2)
        eagerly._foreach_addcmul_(squares, grads, grads, 1 - beta2)
        if group["amsgrad"]:
            squares = eagerly._foreach_maximum_([state["max_exp_avg_sq"] for state in states], squares)

        # Both means start at zero; dividing by 1 - beta**step removes that bias.
        scales = eagerly._foreach_sqrt(squares)
        eagerly._foreach_mul_(scales, [(1 - beta2**step) ** -0.5 for step in steps])
        eagerly._foreach_add_(scales, group["eps"])
        eagerly._foreach_addcdiv_(params, means, scales, [-lr / (1 - beta1**step) for step in steps])


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameter directly instead of adding to the gradient."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, maximize=maximize, decoupled_weight_decay=True)
