"""Adam, and its form with decoupled weight decay."""

from __future__ import annotations

import eagerly
from eagerly.optim.optimizer import Optimizer

TYPE_CHECKING = False
if TYPE_CHECKING:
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

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        state = self.state[param]
        if not state:
            # The count is a tensor so that the state has PyTorch's layout.
            state["step"] = eagerly.zeros((), dtype=eagerly.float64)
            state["exp_avg"] = eagerly.zeros_like(param)
            state["exp_avg_sq"] = eagerly.zeros_like(param)
        step = state["step"].add_(1).item()
        lr = float(group["lr"])
        beta1, beta2 = group["betas"]

        if group["maximize"]:
            grad = -grad
        if decay := group["weight_decay"]:
            if group["decoupled_weight_decay"]:
                param.mul_(1 - lr * decay)
            else:
                grad = grad.add(param, alpha=decay)

        mean = state["exp_avg"].lerp_(grad, 1 - beta1)
        mean_square = state["exp_avg_sq"].mul_(beta2).addcmul_(grad, grad, value=1 - beta2)
        if group["amsgrad"]:
            peak = state.get("max_exp_avg_sq", mean_square)
            mean_square = state["max_exp_avg_sq"] = eagerly.maximum(peak, mean_square)

        # Both means start at zero; dividing by 1 - beta**step removes that bias.
        scale = mean_square.sqrt().mul_((1 - beta2**step) ** -0.5).add_(group["eps"])
        param.addcdiv_(mean, scale, value=-lr / (1 - beta1**step))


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
