"""Batches of independent variables as single events."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar

from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.distribution import SCALAR, Distribution, forwarded
from eagerly.distributions.utils import _sum_rightmost

__all__ = ["Independent"]

_Base = TypeVar("_Base", bound=Distribution)


class Independent(Distribution, Generic[_Base]):
    """Moves the last `reinterpreted_batch_ndims` dimensions of the batch into the event, so that `log_prob` sums."""

    arg_constraints: ClassVar = {}
    has_rsample: Any = forwarded("base_dist.has_rsample")
    mean = forwarded("base_dist.mean")
    mode = forwarded("base_dist.mode")
    variance = forwarded("base_dist.variance")
    _batched: ClassVar = ("base_dist",)

    def __init__(
        self, base_distribution: _Base, reinterpreted_batch_ndims: int, validate_args: bool | None = None
    ) -> None:
        shape = base_distribution.batch_shape
        if not 0 <= reinterpreted_batch_ndims <= len(shape):
            raise ValueError(f"cannot reinterpret {reinterpreted_batch_ndims} dimensions of the batch shape {shape}")
        self.base_dist = base_distribution
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.has_enumerate_support = not reinterpreted_batch_ndims and base_distribution.has_enumerate_support
        rank = len(shape) - reinterpreted_batch_ndims
        super().__init__(shape[:rank], shape[rank:] + base_distribution.event_shape, validate_args)

    @constraints.dependent_property
    def support(self) -> Any:
        count, support = self.reinterpreted_batch_ndims, self.base_dist.support
        return constraints.independent(support, count) if count else support

    def sample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            raise NotImplementedError("Independent does not enumerate the combinations of its variables")
        return self.base_dist.enumerate_support(expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"
