"""The Dirichlet distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions._samplers import log_gamma_sample
from eagerly.distributions.distribution import SCALAR
from eagerly.distributions.exp_family import ExponentialFamily
from eagerly.distributions.utils import _inside_unit_interval

__all__ = ["Dirichlet"]


class Dirichlet(ExponentialFamily):
    """A density on probability vectors in proportion to `prod(x ** (concentration - 1))`."""

    arg_constraints: ClassVar = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True
    _batched: ClassVar = ("concentration",)

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.ndim == 0:
            raise ValueError("concentration must have at least one dimension")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def mode(self) -> Tensor:
        """If every concentration is below 1, every corner is a mode, and this is the first."""
        is_first = eagerly.arange(self._event_shape[0], device=self.concentration.device) == 0
        excess = eagerly.where((self.concentration < 1).all(-1, True), is_first, (self.concentration - 1).clamp_min(0))
        return excess / excess.sum(-1, True)

    @property
    def variance(self) -> Tensor:
        total = self.concentration.sum(-1, True)
        return self.mean * (total - self.concentration) / (total * (total + 1))

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        shares = log_gamma_sample(self.concentration.expand(self._extended_shape(sample_shape))).softmax(-1)
        return _inside_unit_interval(shares.to(eagerly.result_type(self.concentration, 1.0)))

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return eagerly.xlogy(self.concentration - 1, value).sum(-1) - self._log_area()

    def entropy(self) -> Tensor:
        return self._log_area() - ((self.concentration - 1) * self._mean_log()).sum(-1)

    def _log_area(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self.concentration.sum(-1, True).digamma()
