"""A differentiable stand-in for one-hot categories."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions._relaxed import Relaxed, checked_temperature
from eagerly.distributions.categorical import OverCategories
from eagerly.distributions.distribution import SCALAR
from eagerly.distributions.transforms import ExpTransform

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class ExpRelaxedCategorical(OverCategories):
    """The logarithm of a `RelaxedOneHotCategorical`."""

    support = constraints.real_vector
    has_rsample = True
    _batched: ClassVar = OverCategories._batched

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(probs, logits, validate_args)
        self.temperature = checked_temperature(temperature, self._param, self._validate_args)

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        logits = self._categorical.logits
        waits = logits.new_empty(self._extended_shape(sample_shape)).exponential_()
        return ((logits - waits.log()) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        count = self._event_shape[0]
        log_shares = (self._categorical.logits - self.temperature * value).log_softmax(-1)
        return (log_shares + self.temperature.log() * (1 - 1 / count)).sum(-1) + math.lgamma(count)


class RelaxedOneHotCategorical(Relaxed):
    """The Gumbel-softmax distribution: probability vectors, which approach one-hot ones as `temperature` falls."""

    arg_constraints: ClassVar = OverCategories.arg_constraints
    support = constraints.simplex
    _unconstrained, _squash = ExpRelaxedCategorical, ExpTransform
