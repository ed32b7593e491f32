"""Transforms of each element by itself."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.transforms.base import Transform, with_event_dim
from eagerly.distributions.utils import _inside_unit_interval, _sum_rightmost, broadcast_all
from eagerly.nn.functional import logsigmoid, softplus


class _Increasing(Transform):
    bijective = True
    domain = constraints.real
    sign = 1
    _defined_by = ()


class ExpTransform(_Increasing):
    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SigmoidTransform(_Increasing):
    """The sigmoid, kept off 0 and 1."""

    codomain = constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return _inside_unit_interval(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        return _inside_unit_interval(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x) + logsigmoid(-x)


class TanhTransform(_Increasing):
    """Large arguments round to 1, whose inverse is infinite, so this is best used with `cache_size=1`."""

    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return math.log(4) - 2 * eagerly.logaddexp(x, -x)


class SoftplusTransform(_Increasing):
    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x)


class AbsTransform(Transform):
    domain = constraints.real
    codomain = constraints.positive
    _defined_by = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _Parametrised(Transform):
    """A bijection whose parameters broadcast with its argument."""

    bijective = True
    _defined_by: tuple[str, ...]

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return eagerly.broadcast_shapes(
            shape, *[getattr(getattr(self, name), "shape", ()) for name in self._defined_by]
        )

    inverse_shape = forward_shape


class PowerTransform(_Parametrised):
    """`x ** exponent`, for positive x."""

    domain = codomain = constraints.positive
    _defined_by = ("exponent",)

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    @property
    def sign(self) -> Tensor:
        return self.exponent.sign()

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** self.exponent.to(eagerly.result_type(y, self.exponent)).reciprocal()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y / x * self.exponent).abs().log()


class AffineTransform(_Parametrised):
    """`loc + scale * x`. The Jacobian sums over the last `event_dim` dimensions."""

    _defined_by = ("loc", "scale", "event_dim")

    def __init__(self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale = loc, scale
        self.domain = self.codomain = with_event_dim(constraints.real, event_dim)

    @property
    def sign(self) -> Any:
        return self.scale.sign() if isinstance(self.scale, Tensor) else int(self.scale > 0) - int(self.scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        _, scale = broadcast_all(x, self.scale)
        return _sum_rightmost(scale.abs().log(), self.event_dim)
