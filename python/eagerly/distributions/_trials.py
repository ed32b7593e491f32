"""Distributions of trials that succeed or fail."""

from __future__ import annotations

from typing import ClassVar

import eagerly
from eagerly._C import Size, Tensor
from eagerly.distributions import constraints
from eagerly.distributions.distribution import SCALAR, Distribution
from eagerly.distributions.utils import _weighted, broadcast_all, lazy_property, probs_to_logits
from eagerly.nn.functional import logsigmoid


class Trials(Distribution):
    """The chance of success is given either as `probs` or as log-odds in `logits`."""

    arg_constraints: ClassVar = {"probs": constraints.unit_interval, "logits": constraints.real}
    _batched: ClassVar[tuple[str, ...]] = ("probs", "logits")

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_chance(probs, logits)
        super().__init__(self._param.shape, SCALAR, validate_args)

    def _set_chance(self, probs: Tensor | float | None, logits: Tensor | float | None) -> None:
        if probs is not None and logits is None:
            (self.probs,) = broadcast_all(probs)
        elif logits is not None and probs is None:
            (self.logits,) = broadcast_all(logits)
        else:
            raise ValueError(f"{type(self).__name__} takes either probs or logits, and not both")
        self._is_logits = probs is None

    @lazy_property
    def probs(self) -> Tensor:
        return self.logits.sigmoid()

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs, is_binary=True)

    @property
    def param_shape(self) -> Size:
        return self._batch_shape

    @property
    def _param(self) -> Tensor:
        return self.logits if self._is_logits else self.probs

    def _log_chance(self, successes: Tensor, failures: Tensor) -> Tensor:
        """The log-probability of one sequence of outcomes."""
        return _weighted(successes, logsigmoid(self.logits)) + _weighted(failures, logsigmoid(-self.logits))

    def _trial_entropy(self) -> Tensor:
        return -self._log_chance(self.probs, 1 - self.probs)

    def _count(self, value: Tensor) -> Tensor:
        """A checked value, in floating point."""
        if self._validate_args:
            self._validate_sample(value)
        return value if value.is_floating_point() else value.to(self._param.dtype)


class CountedTrials(Trials):
    """Trials that end when `total_count` is reached."""

    _batched: ClassVar = ("total_count", "probs", "logits")

    def __init__(
        self,
        total_count: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._set_chance(probs, logits)
        chance, total_count = broadcast_all(self._param, total_count)
        self.total_count = total_count.to(eagerly.result_type(chance, 1.0))
        super().__init__(None if self._is_logits else chance, chance if self._is_logits else None, validate_args)
