"""The multivariate normal distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import eagerly
from eagerly._C import Size, Tensor
from eagerly.distributions import constraints
from eagerly.distributions.distribution import SCALAR, Distribution, forwarded
from eagerly.distributions.normal import LOG_PEAK
from eagerly.distributions.utils import lazy_property
from eagerly.linalg import cholesky, solve_triangular

__all__ = ["MultivariateNormal"]


def _factor_of_inverse(precision: Tensor) -> Tensor:
    """The Cholesky factor of the inverse, without forming it: reversing both axes swaps the order of the factors."""
    identity = eagerly.eye(precision.shape[-1], dtype=precision.dtype, device=precision.device)
    return solve_triangular(cholesky(precision.flip(-2, -1)).flip(-2, -1).mT, identity, upper=False)


class MultivariateNormal(Distribution):
    """Normal vectors, given exactly one of their covariance, its inverse and its Cholesky factor."""

    arg_constraints: ClassVar = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    has_rsample = True
    mean = mode = forwarded("loc")
    _batched: ClassVar = tuple(arg_constraints)

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        forms = {"covariance_matrix": covariance_matrix, "precision_matrix": precision_matrix, "scale_tril": scale_tril}
        given = [(name, matrix) for name, matrix in forms.items() if matrix is not None]
        if len(given) != 1:
            raise ValueError(f"MultivariateNormal takes exactly one of {', '.join(forms)}, got {len(given)}")
        ((name, matrix),) = given
        event_shape = loc.shape[-1:]
        if not event_shape or matrix.shape[-2:] != (*event_shape, *event_shape):
            raise ValueError(
                f"loc and {name} need the shapes (..., n) and (..., n, n), got {loc.shape}, {matrix.shape}"
            )
        batch_shape = eagerly.broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc = loc.expand(*batch_shape, -1)
        setattr(self, name, matrix.expand(*batch_shape, -1, -1))
        super().__init__(batch_shape, event_shape, validate_args)
        if scale_tril is None:
            scale_tril = cholesky(matrix) if precision_matrix is None else _factor_of_inverse(matrix)
        self._unbroadcasted_scale_tril = scale_tril

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._unbroadcasted_scale_tril.expand(*self._batch_shape, -1, -1)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        factor = self._unbroadcasted_scale_tril
        return (factor @ factor.mT).expand(*self._batch_shape, -1, -1)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        return eagerly.cholesky_inverse(self._unbroadcasted_scale_tril).expand(*self._batch_shape, -1, -1)

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self._extended_shape())

    def rsample(self, sample_shape: Sequence[int] = SCALAR) -> Tensor:
        noise = eagerly.randn(self._extended_shape(sample_shape), dtype=self.loc.dtype, device=self.loc.device)
        return self.loc + (noise.unsqueeze(-2) @ self._unbroadcasted_scale_tril.mT).squeeze(-2)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return self._log_peak() - 0.5 * self._squared_distance(value)

    def entropy(self) -> Tensor:
        return (0.5 * self._event_shape[0] - self._log_peak()).expand(self._batch_shape)

    def _log_peak(self) -> Tensor:
        return (LOG_PEAK - self._unbroadcasted_scale_tril.diagonal(0, -2, -1).log()).sum(-1)

    def _squared_distance(self, value: Tensor) -> Tensor:
        """Mahalanobis's. Offsets that share a factor are solved for together, so that it is not copied for each."""
        factor, offsets = self._unbroadcasted_scale_tril, value - self.loc
        shared = offsets.ndim - (factor.ndim - 1)
        columns = offsets.reshape(Size(offsets.shape[:shared]).numel(), *offsets.shape[shared:]).movedim(0, -1)
        distances = solve_triangular(factor, columns, upper=False).square().sum(-2)
        return distances.movedim(-1, 0).reshape(offsets.shape[:-1])
