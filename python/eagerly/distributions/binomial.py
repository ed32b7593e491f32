"""The binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions._samplers import binomial_sample
from eagerly.distributions._trials import CountedTrials
from eagerly.distributions.distribution import SCALAR
from eagerly.distributions.utils import _weighted

__all__ = ["Binomial"]


class Binomial(CountedTrials):
    """The number of successes in `total_count` trials."""

    arg_constraints: ClassVar = {"total_count": constraints.nonnegative_integer, **CountedTrials.arg_constraints}
    has_enumerate_support = True
    _batched: ClassVar = CountedTrials._batched

    def __init__(
        self,
        total_count: Tensor | float = 1,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(total_count, probs, logits, validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.probs * self.total_count

    @property
    def mode(self) -> Tensor:
        return eagerly.minimum((self.probs * (self.total_count + 1)).floor(), self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        trials = self.total_count.expand(self._extended_shape(sample_shape))
        return binomial_sample(trials, self.probs).to(trials.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        successes = self._count(value)
        failures = self.total_count - successes
        log_orders = (self.total_count + 1).lgamma() - (successes + 1).lgamma() - (failures + 1).lgamma()
        return log_orders + self._log_chance(successes, failures)

    def entropy(self) -> Tensor:
        log_probs = self.log_prob(self.enumerate_support(expand=False))
        return -_weighted(log_probs.exp(), log_probs).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        counts = self.total_count
        most = int(counts.max())
        if (counts != most).any():
            raise NotImplementedError("enumerate_support and entropy need one total_count for the whole batch")
        return self._across_batch(eagerly.arange(most + 1, dtype=counts.dtype, device=counts.device), expand)
