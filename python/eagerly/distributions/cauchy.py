"""The Cauchy distribution."""

from __future__ import annotations

import math

import eagerly
from eagerly._C import Tensor
from eagerly.distributions._location_scale import LocationScale

__all__ = ["Cauchy"]


class Cauchy(LocationScale):
    """The Cauchy distribution, whose quartiles lie `scale` away from the median `loc`."""

    _standard_entropy = math.log(4 * math.pi)

    @property
    def mean(self) -> Tensor:
        return eagerly.full_like(self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        return eagerly.full_like(self.loc, math.inf)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -math.log(math.pi) - z.square().log1p()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return 0.5 + z.atan() / math.pi

    def _standard_icdf(self, level: Tensor) -> Tensor:
        return ((level - 0.5) * math.pi).tan()
