"""The uniform distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.distribution import SCALAR, Distribution
from eagerly.distributions.utils import broadcast_all

__all__ = ["Uniform"]


class Uniform(Distribution):
    """An even density from `low` up to `high`, which is left out."""

    has_rsample = True
    _batched: ClassVar = ("low", "high")

    def __init__(self, low: Tensor | float, high: Tensor | float, validate_args: bool | None = None) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low.shape, SCALAR, validate_args)

    @property
    def arg_constraints(self) -> dict[str, constraints.Constraint]:
        return {"low": constraints.less_than(self.high), "high": constraints.greater_than(self.low)}

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> constraints.Constraint:
        return constraints.interval(self.low, self.high)

    @property
    def mean(self) -> Tensor:
        return self.low + 0.5 * (self.high - self.low)

    @property
    def mode(self) -> Tensor:
        return eagerly.full_like(self.low, math.nan)

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        value = self.icdf(
            eagerly.rand(self._extended_shape(sample_shape), dtype=self.low.dtype, device=self.low.device)
        )
        # Rounding can reach the open end, where there is no density.
        return eagerly.where(value == self.high, self.low, value)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return eagerly.where((value >= self.low) & (value < self.high), -self.entropy(), -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return ((value - self.low) / (self.high - self.low)).clamp(0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        return self.low + (self.high - self.low) * value

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()
