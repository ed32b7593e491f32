"""The log-normal distribution."""

from __future__ import annotations

from typing import ClassVar

from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.distribution import forwarded
from eagerly.distributions.normal import Normal
from eagerly.distributions.transformed_distribution import TransformedDistribution
from eagerly.distributions.transforms import ExpTransform

__all__ = ["LogNormal"]


class LogNormal(TransformedDistribution):
    """The distribution of `exp(x)` for x from `Normal(loc, scale)`."""

    arg_constraints: ClassVar = Normal.arg_constraints
    support = constraints.positive
    has_rsample = True
    loc = forwarded("base_dist.loc")
    scale = forwarded("base_dist.scale")
    base_dist: Normal
    _batched: ClassVar = TransformedDistribution._batched

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.base_dist.mean + 0.5 * self.base_dist.variance).exp()

    @property
    def mode(self) -> Tensor:
        return (self.base_dist.mean - self.base_dist.variance).exp()

    @property
    def variance(self) -> Tensor:
        return self.mean.square() * self.base_dist.variance.expm1()

    def entropy(self) -> Tensor:
        return self.base_dist.mean + self.base_dist.entropy()
