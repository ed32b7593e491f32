"""Distributions that shift and stretch a standard one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import eagerly
from eagerly._C import Size, Tensor
from eagerly.distributions import constraints
from eagerly.distributions.distribution import SCALAR, Distribution, abstract
from eagerly.distributions.utils import broadcast_all


class LocationScale(Distribution):
    """The distribution of `loc + scale * z`. A subclass describes z."""

    arg_constraints: ClassVar = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    _batched: ClassVar[tuple[str, ...]] = ("loc", "scale")

    _standard_log_prob: Any = abstract("log_prob")
    _standard_cdf: Any = abstract("cdf")
    _standard_icdf: Any = abstract("icdf")
    _standard_entropy: Any = abstract("entropy")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, SCALAR, validate_args)

    @property
    def mode(self) -> Tensor:
        return self.loc

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        return self.loc.addcmul(self.scale, self._standard_sample(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return eagerly.sub(self._standard_log_prob(self._standardised(value)), self.scale.log())

    def cdf(self, value: Tensor) -> Tensor:
        probability: Tensor = self._standard_cdf(self._standardised(value))
        return probability

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc.addcmul(self.scale, self._standard_icdf(value))

    def entropy(self) -> Tensor:
        return self.scale.log().add(self._standard_entropy)

    def _standard_sample(self, shape: Size) -> Tensor:
        # In float64 and without 0, so that the tails are long but finite.
        levels = eagerly.rand(shape, dtype=eagerly.float64, device=self.loc.device).clamp_min(2.0**-54)
        quantiles: Tensor = self._standard_icdf(levels)
        return quantiles.to(eagerly.result_type(self.scale, 1.0))

    def _standardised(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return (value - self.loc) / self.scale
