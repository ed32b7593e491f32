"""The negative binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions._samplers import log_gamma_sample
from eagerly.distributions._trials import CountedTrials
from eagerly.distributions.distribution import SCALAR

__all__ = ["NegativeBinomial"]


class NegativeBinomial(CountedTrials):
    """The number of successes before `total_count` failures, which need not be whole."""

    arg_constraints: ClassVar = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer

    @property
    def mean(self) -> Tensor:
        return self.logits.exp() * self.total_count

    @property
    def mode(self) -> Tensor:
        return (self.mean - self.logits.exp()).floor().clamp_min(0)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 + self.logits.exp())

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        failures = self.total_count.detach().expand(self._extended_shape(sample_shape))
        return eagerly.poisson((log_gamma_sample(failures) + self.logits.detach()).exp()).to(failures.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        successes = self._count(value)
        # Where there are no trials at all, any other count gives the right answer of one order, and has no pole.
        count = eagerly.where(successes + self.total_count == 0, 1, self.total_count)
        log_orders = (successes + count).lgamma() - count.lgamma() - (successes + 1).lgamma()
        return log_orders + self._log_chance(successes, self.total_count)
