"""The chi-squared distribution."""

from __future__ import annotations

from typing import ClassVar

from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.gamma import Gamma

__all__ = ["Chi2"]


class Chi2(Gamma):
    """The distribution of a sum of `df` squares of standard normal numbers."""

    arg_constraints: ClassVar = {"df": constraints.positive}
    _batched: ClassVar = Gamma._batched

    def __init__(self, df: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        return 2 * self.concentration
