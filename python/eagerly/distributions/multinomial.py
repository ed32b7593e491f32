"""The multinomial distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.binomial import Binomial
from eagerly.distributions.categorical import OverCategories
from eagerly.distributions.distribution import SCALAR
from eagerly.distributions.utils import _weighted

__all__ = ["Multinomial"]


class Multinomial(OverCategories):
    """How often each category comes up in `total_count` draws. `log_prob` also takes counts of fewer draws."""

    _batched: ClassVar = OverCategories._batched

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(f"total_count must be one int for the batch, got {type(total_count).__name__}")
        if total_count < 0:
            raise ValueError(f"total_count must not be negative, got {total_count}")
        self.total_count = total_count
        super().__init__(probs, logits, validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> constraints.Constraint:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self._categorical.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self._categorical.probs)

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        draws = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
        counts = draws.new_zeros(self._extended_shape(sample_shape)).scatter_add(-1, draws, eagerly.ones_like(draws))
        return counts.to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        counts = value.to(eagerly.result_type(value, self._param))
        return (counts.sum(-1) + 1).lgamma() + (_weighted(counts, self.logits) - (counts + 1).lgamma()).sum(-1)

    def entropy(self) -> Tensor:
        # Each count by itself is binomial.
        marginal = Binomial(self.total_count, self.probs, validate_args=False)
        counts = marginal.enumerate_support(expand=False)
        mean_log_factorials = (marginal.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return mean_log_factorials - math.lgamma(self.total_count + 1) + self.total_count * self._categorical.entropy()
