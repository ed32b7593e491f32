"""A differentiable stand-in for the Bernoulli distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions._relaxed import Relaxed, checked_temperature
from eagerly.distributions._trials import Trials
from eagerly.distributions.distribution import SCALAR
from eagerly.distributions.transforms import SigmoidTransform
from eagerly.distributions.utils import probs_to_logits
from eagerly.nn.functional import logsigmoid

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class LogitRelaxedBernoulli(Trials):
    """The logit of a `RelaxedBernoulli`: `logits` plus logistic noise, over `temperature`."""

    support = constraints.real
    has_rsample = True
    _batched: ClassVar = Trials._batched

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(probs, logits, validate_args)
        self.temperature = checked_temperature(temperature, self._param, self._validate_args)

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        levels = eagerly.rand(self._extended_shape(sample_shape), dtype=self.logits.dtype, device=self.logits.device)
        return (self.logits + probs_to_logits(levels, is_binary=True)) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        noise = value * self.temperature - self.logits
        return logsigmoid(noise) + logsigmoid(-noise) + self.temperature.log()


class RelaxedBernoulli(Relaxed):
    """Numbers between 0 and 1, which approach Bernoulli samples as `temperature` falls."""

    arg_constraints: ClassVar = Trials.arg_constraints
    support = constraints.unit_interval
    _unconstrained, _squash = LogitRelaxedBernoulli, SigmoidTransform
