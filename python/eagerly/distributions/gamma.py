"""The gamma distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions._samplers import gamma_cdf, log_gamma_sample
from eagerly.distributions.distribution import SCALAR
from eagerly.distributions.exp_family import ExponentialFamily
from eagerly.distributions.utils import _limits, broadcast_all

__all__ = ["Gamma"]


class Gamma(ExponentialFamily):
    """A density in proportion to `x ** (concentration - 1) * exp(-rate * x)`."""

    arg_constraints: ClassVar = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    _batched: ClassVar = ("concentration", "rate")

    def __init__(self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape, SCALAR, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return (self.concentration - 1).clamp_min(0) / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        standard = log_gamma_sample(self.concentration.expand(self._extended_shape(sample_shape))).exp()
        dtype = eagerly.result_type(self.concentration, 1.0)
        return (standard / self.rate).to(dtype).clamp_min(_limits(dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return eagerly.xlogy(self.concentration - 1, value) - self.rate * value - self._log_area()

    def cdf(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return gamma_cdf(self.concentration, self.rate * value)

    def entropy(self) -> Tensor:
        a = self.concentration
        return a.lgamma() - (a - 1) * a.digamma() + a - self.rate.log()

    def _log_area(self) -> Tensor:
        return self.concentration.lgamma() - self.concentration * self.rate.log()
