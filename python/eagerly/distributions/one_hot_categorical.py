"""Categories as one-hot vectors."""

from __future__ import annotations

from collections.abc import Sequence

import eagerly
from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.categorical import OverCategories
from eagerly.distributions.distribution import SCALAR, forwarded

__all__ = ["OneHotCategorical", "OneHotCategoricalStraightThrough"]


class OneHotCategorical(OverCategories):
    """Like `Categorical`, but a sample is a vector of zeros with a single one."""

    support = constraints.one_hot
    has_enumerate_support = True
    mean = forwarded("probs")

    @property
    def mode(self) -> Tensor:
        return self._is_chosen(self._categorical.mode).to(self._param.dtype)

    @property
    def variance(self) -> Tensor:
        probs = self._categorical.probs
        return probs - probs.square()

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        return self._is_chosen(self._categorical.sample(sample_shape)).to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return self._categorical.log_prob(value.max(-1)[1])

    def entropy(self) -> Tensor:
        return self._categorical.entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        vectors = eagerly.eye(self._event_shape[0], dtype=self._param.dtype, device=self._param.device)
        return self._across_batch(vectors, expand)

    def _is_chosen(self, positions: Tensor) -> Tensor:
        return positions.unsqueeze(-1) == eagerly.arange(self._event_shape[0], device=positions.device)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """`rsample` gives one-hot vectors, which pass their gradient on to `probs`."""

    has_rsample = True

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        probs = self._categorical.probs
        return (probs - probs.detach()) + self.sample(sample_shape)
