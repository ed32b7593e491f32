"""Student's t distribution."""

from __future__ import annotations

import math
from typing import ClassVar

import eagerly
from eagerly._C import Size, Tensor
from eagerly.distributions import constraints
from eagerly.distributions._location_scale import LocationScale
from eagerly.distributions._samplers import log_gamma_sample
from eagerly.distributions.utils import broadcast_all

__all__ = ["StudentT"]


class StudentT(LocationScale):
    """Student's t distribution with `df` degrees of freedom."""

    arg_constraints: ClassVar = {"df": constraints.positive, **LocationScale.arg_constraints}
    _batched: ClassVar = ("df", "loc", "scale")

    def __init__(
        self,
        df: Tensor | float,
        loc: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self.df, loc, scale = broadcast_all(df, loc, scale)
        super().__init__(loc, scale, validate_args)

    @property
    def mean(self) -> Tensor:
        return eagerly.where(self.df > 1, self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        is_finite = self.df > 2
        finite = self.scale.square() * self.df / eagerly.where(is_finite, self.df - 2, 1)
        return finite.masked_fill(~is_finite, math.inf).masked_fill(self.df <= 1, math.nan)

    @property
    def _standard_entropy(self) -> Tensor:
        half = self.df / 2
        return (half + 0.5) * ((half + 0.5).digamma() - half.digamma()) - self._log_peak()

    def _log_peak(self) -> Tensor:
        half = self.df / 2
        return (half + 0.5).lgamma() - half.lgamma() - 0.5 * (math.pi * self.df).log()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return self._log_peak() - (self.df + 1) / 2 * (z.square() / self.df).log1p()

    def _standard_sample(self, shape: Size) -> Tensor:
        half = (self.df / 2).expand(shape)
        spread = (0.5 * (half.log() - log_gamma_sample(half))).exp()
        return (spread * eagerly.randn_like(spread)).to(half.dtype)
