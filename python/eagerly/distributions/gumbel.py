"""The Gumbel distribution."""

from __future__ import annotations

import math
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions._location_scale import LocationScale
from eagerly.distributions.exponential import Exponential
from eagerly.distributions.transformed_distribution import TransformedDistribution
from eagerly.distributions.transforms import AffineTransform, ExpTransform
from eagerly.distributions.utils import broadcast_all

__all__ = ["Gumbel"]

EULER = 0.5772156649015329


class Gumbel(LocationScale, TransformedDistribution):
    """The distribution of `loc - scale * log(x)` for a standard exponential x."""

    _batched: ClassVar = ("loc", "scale", "base_dist")
    _standard_entropy = 1 + EULER

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        base = Exponential(eagerly.ones_like(self.loc), validate_args=False)
        transforms = [ExpTransform().inv, AffineTransform(self.loc, -self.scale)]
        TransformedDistribution.__init__(self, base, transforms, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc + EULER * self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (math.pi**2 / 6)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z - (-z).exp()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return (-(-z).exp()).exp()

    def _standard_icdf(self, level: Tensor) -> Tensor:
        return -(-level.log()).log()
