"""Transforms from unconstrained numbers onto a constraint."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from eagerly._C import Tensor
from eagerly.distributions import constraints, transforms
from eagerly.distributions.constraints import Constraint
from eagerly.distributions.transforms import AffineTransform, ComposeTransform, ExpTransform, Transform

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]


class ConstraintRegistry:
    """Called with a constraint, gives the transform that was registered for its class."""

    def __init__(self) -> None:
        self._registry: dict[type, Callable[[Any], Transform]] = {}

    def register(
        self, constraint: Constraint | type[Constraint], factory: Callable[[Any], Transform] | None = None
    ) -> Any:
        """`factory` makes the transform from the constraint. Without it, this is a decorator."""
        if factory is None:
            return partial(self.register, constraint)
        kind = constraint if isinstance(constraint, type) else type(constraint)
        if not issubclass(kind, Constraint):
            raise TypeError(f"expected a Constraint or a subclass of it, got {constraint!r}")
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: Constraint) -> Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"no transform is registered for the constraint {constraint}")
        return self._registry[type(constraint)](constraint)


def _onto_interval(constraint: Any) -> Transform:
    low, high = constraint.lower_bound, constraint.upper_bound
    if not isinstance(low, Tensor) and not isinstance(high, Tensor) and (low, high) == (0, 1):
        return transforms.SigmoidTransform()
    return ComposeTransform([transforms.SigmoidTransform(), AffineTransform(low, high - low)])


def _with_common_rules(registry: ConstraintRegistry) -> ConstraintRegistry:
    register = registry.register
    register(constraints.real, lambda _: transforms.identity_transform)
    register(
        constraints.independent,
        lambda c: transforms.IndependentTransform(registry(c.base_constraint), c.reinterpreted_batch_ndims),
    )
    register(constraints.less_than, lambda c: ComposeTransform([ExpTransform(), AffineTransform(c.upper_bound, -1)]))
    for above in (constraints.greater_than, constraints.greater_than_eq):
        register(above, lambda c: ComposeTransform([ExpTransform(), AffineTransform(c.lower_bound, 1)]))
    for between in (constraints.interval, constraints.half_open_interval):
        register(between, _onto_interval)
    return registry


# Bijections, which have a Jacobian.
biject_to = _with_common_rules(ConstraintRegistry())
biject_to.register(constraints.simplex, lambda _: transforms.StickBreakingTransform())

# Transforms that may have spare arguments, which suits optimisation.
transform_to = _with_common_rules(ConstraintRegistry())
transform_to.register(constraints.simplex, lambda _: transforms.SoftmaxTransform())
transform_to.register(constraints.lower_cholesky, lambda _: transforms.LowerCholeskyTransform())
transform_to.register(constraints.positive_definite, lambda _: transforms.PositiveDefiniteTransform())
transform_to.register(constraints.positive_semidefinite, lambda _: transforms.PositiveDefiniteTransform())
