"""The geometric distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions._trials import Trials
from eagerly.distributions.distribution import SCALAR

__all__ = ["Geometric"]


class Geometric(Trials):
    """The number of failures before the first success."""

    support = constraints.nonnegative_integer
    _batched: ClassVar = Trials._batched

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(probs, logits, validate_args)
        if self._validate_args and probs is not None and not self.probs.all():
            raise ValueError(f"the parameter probs of {self!r} must be positive: {self.probs}")

    @property
    def mean(self) -> Tensor:
        return (1 - self.probs) / self.probs

    @property
    def mode(self) -> Tensor:
        return eagerly.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        probs = self.probs.detach()
        return (probs.new_empty(self._extended_shape(sample_shape)).exponential_() / -(-probs).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        failures = self._count(value)
        if self._is_logits:
            return self._log_chance(eagerly.ones_like(failures), failures)
        # Masked, since a certain success would have a gradient of 0 / 0.
        is_certain = (failures == 0) & (self.probs == 1)
        return self.probs.log() + failures * eagerly.where(is_certain, 0, -self.probs).log1p()

    def entropy(self) -> Tensor:
        return self._trial_entropy() / self.probs
