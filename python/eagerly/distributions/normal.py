"""The normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

import eagerly
from eagerly._C import Tensor
from eagerly.distributions._location_scale import LocationScale
from eagerly.distributions.distribution import SCALAR
from eagerly.distributions.exp_family import ExponentialFamily

__all__ = ["Normal"]

LOG_PEAK = -0.5 * math.log(math.tau)


class Normal(LocationScale, ExponentialFamily):
    """The normal distribution with the mean `loc` and the standard deviation `scale`."""

    _standard_cdf = staticmethod(eagerly.special.ndtr)
    _standard_icdf = staticmethod(eagerly.special.ndtri)
    _standard_entropy = 0.5 - LOG_PEAK

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        loc = self.loc if sample_shape is SCALAR else self.loc.expand(self._extended_shape(sample_shape))
        return eagerly.normal(loc.detach(), self.scale.detach())

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        loc = self.loc
        shape = self._batch_shape if sample_shape is SCALAR else self._extended_shape(sample_shape)
        return loc.addcmul(self.scale, eagerly.randn(shape, dtype=loc.dtype, device=loc.device))

    def log_prob(self, value: Tensor) -> Tensor:
        z = self._standardised(value)
        return (LOG_PEAK - self.scale.log()).addcmul(z, z, value=-0.5)
