"""The Bernoulli distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions._trials import Trials
from eagerly.distributions.distribution import SCALAR, forwarded
from eagerly.distributions.exp_family import ExponentialFamily
from eagerly.distributions.utils import broadcast_all
from eagerly.nn.functional import binary_cross_entropy_with_logits

__all__ = ["Bernoulli"]


class Bernoulli(Trials, ExponentialFamily):
    """One with the probability `probs`, and otherwise zero."""

    support = constraints.boolean
    has_enumerate_support = True
    mean = forwarded("probs")

    @property
    def mode(self) -> Tensor:
        return self.probs.detach().round().masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs - self.probs.square()

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        return eagerly.bernoulli(self.probs.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        logits, value = broadcast_all(self.logits, self._count(value))
        return -binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        return self._trial_entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._across_batch(self._param.new_tensor([0, 1]), expand)
