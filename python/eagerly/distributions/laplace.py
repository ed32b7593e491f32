"""The Laplace distribution."""

from __future__ import annotations

import math

import eagerly
from eagerly._C import Tensor
from eagerly.distributions._location_scale import LocationScale

__all__ = ["Laplace"]


class Laplace(LocationScale):
    """A density in proportion to `exp(-abs(x - loc) / scale)`."""

    _standard_entropy = 1 + math.log(2)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -math.log(2) - z.abs()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        is_left = z < 0
        tail = 0.5 * eagerly.where(is_left, z, -z).exp()
        return eagerly.where(is_left, tail, 1 - tail)

    def _standard_icdf(self, level: Tensor) -> Tensor:
        is_left = level < 0.5
        left = (2 * eagerly.where(is_left, level, 1 - level)).log()
        return eagerly.where(is_left, left, -left)
