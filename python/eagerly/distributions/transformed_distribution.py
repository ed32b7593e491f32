"""Distributions of functions of a random variable."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import eagerly
from eagerly._C import Size, Tensor
from eagerly.distributions import constraints
from eagerly.distributions.distribution import SCALAR, Distribution, forwarded
from eagerly.distributions.independent import Independent
from eagerly.distributions.transforms.base import ComposeTransform, Transform, with_event_dim
from eagerly.distributions.utils import _sum_rightmost

__all__ = ["TransformedDistribution"]


class TransformedDistribution(Distribution):
    """Samples of `base_distribution`, passed through each of `transforms` in turn."""

    arg_constraints: ClassVar = {}
    has_rsample: Any = forwarded("base_dist.has_rsample")
    _batched: ClassVar[tuple[str, ...]] = ("base_dist",)

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = transforms if isinstance(transforms, list) else [transforms]
        if not all(isinstance(transform, Transform) for transform in self.transforms):
            raise ValueError(f"transforms must be a Transform or a list of them, got {transforms!r}")
        whole, base = ComposeTransform(self.transforms), base_distribution
        needed, base_shape = whole.domain.event_dim, base._extended_shape()
        if len(base_shape) < needed:
            raise ValueError(f"the transforms need {needed} dimensions, but the base has the shape {base_shape}")
        shape = Size(whole.forward_shape(base_shape))
        # The parameters of a transform may broadcast, and each result needs a sample of its own.
        widened = whole.inverse_shape(shape)
        if widened != base_shape:
            base = base.expand(widened[: len(widened) - len(base.event_shape)])
        if needed > len(base.event_shape):
            base = Independent(base, needed - len(base.event_shape))
        self.base_dist = base
        rank = len(base.batch_shape)
        super().__init__(shape[:rank], shape[rank:], validate_args)

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> Any:
        if not self.transforms:
            return self.base_dist.support
        return with_event_dim(self.transforms[-1].codomain, len(self._event_shape))

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        with eagerly.no_grad():
            return self._transformed(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        return self._transformed(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        event_dim = len(self._event_shape)
        log_stretch: Tensor | float = 0
        for transform in reversed(self.transforms):
            source = transform.inv(value)
            unsummed = event_dim - transform.codomain.event_dim
            log_stretch = _sum_rightmost(transform.log_abs_det_jacobian(source, value), unsummed) + log_stretch
            value, event_dim = source, unsummed + transform.domain.event_dim
        return self.base_dist.log_prob(value) - log_stretch

    def cdf(self, value: Tensor) -> Tensor:
        return self._oriented(self.base_dist.cdf(ComposeTransform(self.transforms).inv(value)))

    def icdf(self, value: Tensor) -> Tensor:
        return self._transformed(self.base_dist.icdf(self._oriented(value)))

    def _transformed(self, value: Tensor) -> Tensor:
        for transform in self.transforms:
            value = transform(value)
        return value

    def _oriented(self, level: Tensor) -> Tensor:
        """A decreasing transform swaps the tails."""
        sign = ComposeTransform(self.transforms).sign
        if isinstance(sign, Tensor):
            return eagerly.where(sign < 0, 1 - level, level)
        return 1 - level if sign < 0 else level
