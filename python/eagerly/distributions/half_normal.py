"""The half-normal distribution."""

from __future__ import annotations

import math
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.distribution import forwarded
from eagerly.distributions.normal import Normal
from eagerly.distributions.transformed_distribution import TransformedDistribution
from eagerly.distributions.transforms import AbsTransform

__all__ = ["HalfNormal"]


class HalfNormal(TransformedDistribution):
    """The distribution of `abs(x)` for x from `Normal(0, scale)`."""

    arg_constraints: ClassVar = {"scale": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    scale = forwarded("base_dist.scale")
    base_dist: Normal
    _batched: ClassVar = TransformedDistribution._batched

    def __init__(self, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(Normal(0, scale, validate_args), AbsTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return math.sqrt(2 / math.pi) * self.base_dist.scale

    @property
    def mode(self) -> Tensor:
        return eagerly.zeros_like(self.scale)

    @property
    def variance(self) -> Tensor:
        return (1 - 2 / math.pi) * self.base_dist.variance

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return eagerly.where(value < 0, -math.inf, math.log(2) + self.base_dist.log_prob(value))

    def cdf(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return (value / (math.sqrt(2) * self.base_dist.scale)).erf()

    def icdf(self, prob: Tensor) -> Tensor:
        return math.sqrt(2) * self.base_dist.scale * prob.erfinv()

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)
