"""Adam with decoupled weight decay."""

from __future__ import annotations

from eagerly import Tensor
from eagerly.optim.adam import Adam
from eagerly.optim.optimizer import Group, ParamsT


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameter directly instead of adding to the gradient."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr,
            betas,
            eps,
            weight_decay,
            amsgrad,
            foreach=foreach,
            maximize=maximize,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def _loaded_group(self, group: Group, saved: Group) -> Group:
        # Loading Adam's state does not turn it into Adam.
        return super()._loaded_group(group, saved) | {"decoupled_weight_decay": True}
