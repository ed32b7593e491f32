"""Transforms, and the ways to invert and combine them."""

from __future__ import annotations

import copy
import math
import weakref
from collections.abc import Sequence
from typing import Any

from eagerly._C import Tensor
from eagerly.distributions import constraints
from eagerly.distributions.constraints import Constraint
from eagerly.distributions.utils import _sum_rightmost


def with_event_dim(constraint: Constraint, event_dim: int) -> Constraint:
    extra = event_dim - constraint.event_dim
    return constraints.independent(constraint, extra) if extra > 0 else constraint


def _same(a: Any, b: Any) -> bool:
    equal = a == b
    return bool(equal.all() if isinstance(equal, Tensor) else equal)


class Transform:
    """A function from `domain` to `codomain`. A subclass defines `_call`, `_inverse` and `log_abs_det_jacobian`.

    With `cache_size=1` it remembers its last argument and result, so that inverting that result is exact.
    """

    bijective: Any = False
    domain: Any
    codomain: Any

    # The attributes that tell one transform of a class from another. With None, it equals only itself.
    _defined_by: tuple[str, ...] | None = None
    _cached_x_y: tuple[Any, Any] = (None, None)
    _inv: weakref.ref[Transform] | None = None  # weak, since a cycle would keep the cached tensors alive

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, got {cache_size}")
        self._cache_size = cache_size

    @property
    def event_dim(self) -> int:
        event_dim: int = self.domain.event_dim
        if event_dim != self.codomain.event_dim:
            raise ValueError(f"{self} changes the number of dimensions; use domain.event_dim or codomain.event_dim")
        return event_dim

    @property
    def inv(self) -> Transform:
        inverse = None if self._inv is None else self._inv()
        if inverse is None:
            inverse = _InverseTransform(self)
            self._inv = weakref.ref(inverse)
        return inverse

    @property
    def sign(self) -> Any:
        """1 if the function increases and -1 if it decreases."""
        raise NotImplementedError(f"{type(self).__name__} does not implement sign")

    def with_cache(self, cache_size: int = 1) -> Transform:
        if cache_size == self._cache_size:
            return self
        twin = copy.copy(self)
        Transform.__init__(twin, cache_size)
        twin._cached_x_y = (None, None)
        return twin

    def __call__(self, x: Tensor) -> Tensor:
        if not self._cache_size:
            return self._call(x)
        pair: tuple[Tensor, Tensor] = self._cached_x_y
        if pair[0] is not x:
            pair = self._cached_x_y = (x, self._call(x))
        return pair[1]

    def _inv_call(self, y: Tensor) -> Tensor:
        if not self._cache_size:
            return self._inverse(y)
        pair: tuple[Tensor, Tensor] = self._cached_x_y
        if pair[1] is not y:
            pair = self._cached_x_y = (self._inverse(y), y)
        return pair[0]

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not implement _call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not implement _inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """The logarithm of the factor by which volumes grow at `x`, whose image is `y`."""
        raise NotImplementedError(f"{type(self).__name__} does not implement log_abs_det_jacobian")

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return shape

    def __eq__(self, other: object) -> bool:
        if self is other or self._defined_by is None or type(other) is not type(self):
            return self is other
        return all(_same(getattr(self, name), getattr(other, name)) for name in self._defined_by)

    def __hash__(self) -> int:
        return hash(type(self))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_inv": None}

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _InverseTransform(Transform):
    _defined_by = ("inv",)

    def __init__(self, transform: Transform) -> None:
        self._cache_size = transform._cache_size
        self._forward = transform

    bijective = property(lambda self: self._forward.bijective)
    domain = property(lambda self: self._forward.codomain)
    codomain = property(lambda self: self._forward.domain)

    @property
    def inv(self) -> Transform:
        return self._forward

    @property
    def sign(self) -> Any:
        return self._forward.sign

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._forward.with_cache(cache_size).inv

    def __call__(self, x: Tensor) -> Tensor:
        return self._forward._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._forward.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._forward.inverse_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._forward.forward_shape(shape)

    def __repr__(self) -> str:
        return f"_InverseTransform({self._forward!r})"


class ComposeTransform(Transform):
    """Applies each of `parts` in turn. Each keeps a cache of its own."""

    _defined_by = ("parts",)

    def __init__(self, parts: list[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = [part.with_cache(cache_size) for part in parts] if cache_size else parts

    def _event_dims(self) -> list[int]:
        """The dimensions of an event before each part and after the last: the fewest that satisfy every part."""
        dims = [0]
        for part in self.parts:
            missing = max(0, part.domain.event_dim - dims[-1])
            dims = [dim + missing for dim in dims]
            dims.append(dims[-1] - part.domain.event_dim + part.codomain.event_dim)
        return dims

    @property
    def domain(self) -> Constraint:
        return with_event_dim(self.parts[0].domain, self._event_dims()[0]) if self.parts else constraints.real

    @property
    def codomain(self) -> Constraint:
        return with_event_dim(self.parts[-1].codomain, self._event_dims()[-1]) if self.parts else constraints.real

    @property
    def bijective(self) -> bool:
        return all(part.bijective for part in self.parts)

    @property
    def sign(self) -> Any:
        return math.prod(part.sign for part in self.parts)

    @property
    def inv(self) -> Transform:
        return ComposeTransform([part.inv for part in reversed(self.parts)])

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self if cache_size == self._cache_size else ComposeTransform(self.parts, cache_size)

    def __call__(self, x: Tensor) -> Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms = []
        for count, (part, event_dim) in enumerate(zip(self.parts, self._event_dims(), strict=False), 1):
            image = y if count == len(self.parts) else part(x)
            terms.append(_sum_rightmost(part.log_abs_det_jacobian(x, image), event_dim - part.domain.event_dim))
            x = image
        return sum(terms[1:], terms[0]) if terms else x.new_zeros(x.shape)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for part in reversed(self.parts):
            shape = part.inverse_shape(shape)
        return shape

    def __repr__(self) -> str:
        parts = ",\n    ".join(map(repr, self.parts))
        return f"{type(self).__name__}(\n    {parts}\n)"


class IndependentTransform(Transform):
    """The same function, with `reinterpreted_batch_ndims` more dimensions to an event, over which the Jacobian sums."""

    _defined_by = ("base_transform", "reinterpreted_batch_ndims")

    def __init__(self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.base_transform = base_transform
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.bijective = base_transform.bijective
        self.domain = constraints.independent(base_transform.domain, reinterpreted_batch_ndims)
        self.codomain = constraints.independent(base_transform.codomain, reinterpreted_batch_ndims)

    @property
    def sign(self) -> Any:
        return self.base_transform.sign

    def _call(self, x: Tensor) -> Tensor:
        require_rank(self, x.shape, self.domain.event_dim)
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        require_rank(self, y.shape, self.codomain.event_dim)
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return _sum_rightmost(self.base_transform.log_abs_det_jacobian(x, y), self.reinterpreted_batch_ndims)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_transform!r}, {self.reinterpreted_batch_ndims})"


def require_rank(transform: Transform, shape: Sequence[int], rank: int) -> None:
    if len(shape) < rank:
        raise ValueError(f"{transform} needs at least {rank} dimensions, got the shape {tuple(shape)}")


identity_transform = ComposeTransform([])
