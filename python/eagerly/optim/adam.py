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
        lr = float(group["lr"])
        beta1, beta2 = group["betas"]
        means, squares, corrections, rates = [], [], [], []
        for param in params:
            state = self.state[param]
            if not state:
                # The count is a tensor so that the state has PyTorch's layout.
                state["step"] = eagerly.zeros((), dtype=eagerly.float64)
                state["exp_avg"] = eagerly.zeros_like(param)
                state["exp_avg_sq"] = eagerly.zeros_like(param)
            step = state["step"].add_(1).item()
            means.append(state["exp_avg"])
            squares.append(state["exp_avg_sq"])
            # Both means start at zero; dividing by 1 - beta**step removes that bias.
            corrections.append((1 - beta2**step) ** -0.5)
            rates.append(-lr / (1 - beta1**step))

        if group["maximize"]:
            grads = eagerly._foreach_neg(grads)
        if decay := group["weight_decay"]:
            if group["decoupled_weight_decay"]:
                eagerly._foreach_mul_(params, 1 - lr * decay)
            else:
                grads = eagerly._foreach_add(grads, params, alpha=decay)

        eagerly._foreach_lerp_(means, grads, 1 - beta1)
        eagerly._foreach_addcmul_(eagerly._foreach_mul_(squares, beta2), grads, grads, 1 - beta2)
        scales = eagerly._foreach_sqrt(self._peaks(params, squares) if group["amsgrad"] else squares)
        eagerly._foreach_add_(eagerly._foreach_mul_(scales, corrections), group["eps"])
        eagerly._foreach_addcdiv_(params, means, scales, rates)

    def _peaks(self, params: list[Tensor], squares: list[Tensor]) -> Sequence[Tensor]:
        """The largest that each mean square has been."""
        for param in params:
            if "max_exp_avg_sq" not in self.state[param]:
                self.state[param]["max_exp_avg_sq"] = eagerly.zeros_like(param)
        return eagerly._foreach_maximum_([self.state[param]["max_exp_avg_sq"] for param in params], squares)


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
