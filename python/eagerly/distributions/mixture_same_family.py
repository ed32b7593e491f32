"""Mixtures of distributions of one kind."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.categorical import Categorical
from eagerly.distributions.distribution import SCALAR, Distribution

__all__ = ["MixtureSameFamily"]


class MixtureSameFamily(Distribution):
    """`mixture_distribution` picks one component along the last batch dimension of `component_distribution`."""

    arg_constraints: ClassVar = {}
    _batched: ClassVar = ("mixture_distribution", "component_distribution")

    def __init__(
        self, mixture_distribution: Categorical, component_distribution: Distribution, validate_args: bool | None = None
    ) -> None:
        if not isinstance(mixture_distribution, Categorical) or not isinstance(component_distribution, Distribution):
            kinds = f"{type(mixture_distribution).__name__} and {type(component_distribution).__name__}"
            raise ValueError(f"MixtureSameFamily takes a Categorical and a Distribution, got {kinds}")
        weights, components = mixture_distribution.logits.shape, component_distribution.batch_shape
        pairs = zip(reversed(weights), reversed(components), strict=False)
        if weights[-1:] != components[-1:] or any(a != b and 1 not in (a, b) for a, b in pairs):
            raise ValueError(f"weights of shape {weights} do not fit components of the batch shape {components}")
        shape = eagerly.broadcast_shapes(weights, components)
        self.mixture_distribution = mixture_distribution
        self.component_distribution = (
            component_distribution if shape == components else component_distribution.expand(shape)
        )
        self._component_dim = -1 - len(component_distribution.event_shape)
        super().__init__(shape[:-1], component_distribution.event_shape, validate_args)

    @constraints.dependent_property
    def support(self) -> constraints.Constraint:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    @property
    def mean(self) -> Tensor:
        return self._average(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        offsets = self.component_distribution.mean - self.mean.unsqueeze(self._component_dim)
        return self._average(self.component_distribution.variance + offsets.square())

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        chooser = self.mixture_distribution
        if chooser.batch_shape != self._batch_shape:
            chooser = chooser.expand(self._batch_shape)
        choices = chooser.sample(sample_shape)[(..., *[None] * -self._component_dim)]
        candidates = self.component_distribution.sample(sample_shape)
        return candidates.take_along_dim(choices, self._component_dim).squeeze(self._component_dim)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        log_probs = self.component_distribution.log_prob(value.unsqueeze(self._component_dim))
        return (log_probs + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, x: Tensor) -> Tensor:
        levels = self.component_distribution.cdf(x.unsqueeze(self._component_dim))
        return (levels * self.mixture_distribution.probs).sum(-1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n  {self.mixture_distribution},\n  {self.component_distribution})"

    def _average(self, values: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs[(..., *[None] * len(self._event_shape))]
        return (weights * values).sum(self._component_dim)
