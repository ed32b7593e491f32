"""Distributions whose entropy follows from their normaliser."""

from __future__ import annotations

from typing import Any

import eagerly
from eagerly._C import Tensor
from eagerly.distributions.distribution import Distribution, abstract

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """A density `exp(dot(t(x), n) - A(n) + k(x))`.

    A subclass gets `entropy` and the KL divergence within its family by defining n as `_natural_params`, A as
    `_log_normalizer(*n)` and the mean of k as `_mean_carrier_measure`.
    """

    _natural_params: Any = abstract("_natural_params")
    _log_normalizer: Any = abstract("_log_normalizer")
    _mean_carrier_measure: Any = abstract("_mean_carrier_measure")

    def entropy(self) -> Tensor:
        entropy: Tensor = self._tangent([0] * len(self._natural_params)) - self._mean_carrier_measure
        return entropy

    def _tangent(self, point: list[Any]) -> Tensor:
        """The height at `point` of the plane that touches A at this distribution's parameters."""
        natural = self._natural_params
        is_recorded = eagerly.is_grad_enabled() and any(n.requires_grad for n in natural)
        with eagerly.inference_mode(False):
            # Copies, so that each slope is a partial derivative even if one parameter was computed from another.
            inputs = [n.clone().requires_grad_() for n in natural]
            height: Tensor = self._log_normalizer(*inputs)
            slopes = eagerly.autograd.grad(height.sum(), inputs, create_graph=is_recorded)
        height = height if is_recorded else height.detach()
        for slope, start, end in zip(slopes, natural, point, strict=True):
            rise = slope * (end - start)
            event_dims = tuple(range(len(self._batch_shape) - start.ndim, 0))
            height = height + (rise.sum(event_dims) if event_dims else rise)
        return height
