"""The categorical distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Size, Tensor
from eagerly.distributions import constraints
from eagerly.distributions.distribution import SCALAR, Distribution, forwarded
from eagerly.distributions.utils import broadcast_all, lazy_property, probs_to_logits

__all__ = ["Categorical"]


class Categorical(Distribution):
    """A position along the last dimension of `probs` or `logits`, neither of which need be normalised."""

    arg_constraints: ClassVar = {"probs": constraints.simplex, "logits": constraints.real_vector}
    has_enumerate_support = True
    _batched: ClassVar = ("probs", "logits", "_param")

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        given = logits if probs is None else probs
        if given is None or (probs is not None and logits is not None):
            raise ValueError(f"{type(self).__name__} takes either probs or logits, and not both")
        shape = given.shape
        if not shape:
            raise ValueError("probs or logits must have at least one dimension")
        if probs is not None:
            self._param = self.probs = probs / probs.sum(-1, True)
        else:
            self._param = self.logits = (given if given.is_floating_point() else given * 1.0).log_softmax(-1)
        self._num_events = shape[-1]
        super().__init__(shape[:-1], SCALAR, validate_args)

    @lazy_property
    def probs(self) -> Tensor:
        return self.logits.softmax(-1)

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def param_shape(self) -> Size:
        return self._param.shape

    @property
    def mean(self) -> Tensor:
        """NaN, since categories have no order."""
        return self._param.new_full(self._batch_shape, math.nan)

    variance = mean

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        probs = self.probs
        if sample_shape is SCALAR and probs.ndim <= 2:
            return probs.multinomial(1, True).squeeze(-1)
        shape, count = self._extended_shape(sample_shape), math.prod(sample_shape)
        if 0 in shape:
            return probs.new_empty(shape, dtype=eagerly.int64)
        return probs.reshape(-1, self._num_events).multinomial(count, True).t().reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        logits, positions = self.logits, value.long().unsqueeze(-1)
        if value.shape != self._batch_shape:
            logits, positions = broadcast_all(logits, positions)
            positions = positions[..., :1]
        return logits.gather(-1, positions).squeeze(-1)

    def entropy(self) -> Tensor:
        # A masked category adds nothing, where the plain product would be NaN.
        return -(self.probs * self.logits.nan_to_num(neginf=0.0)).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._across_batch(eagerly.arange(self._num_events, device=self._param.device), expand)


class OverCategories(Distribution):
    """A distribution of vectors with an element for each category of a `Categorical`."""

    arg_constraints: ClassVar = Categorical.arg_constraints
    probs = forwarded("_categorical.probs")
    logits = forwarded("_categorical.logits")
    param_shape = forwarded("_categorical.param_shape")
    _param = forwarded("_categorical._param")
    _batched: ClassVar = ("_categorical",)

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        self._categorical = Categorical(probs, logits, validate_args)
        super().__init__(self._categorical.batch_shape, self.param_shape[-1:], validate_args)
