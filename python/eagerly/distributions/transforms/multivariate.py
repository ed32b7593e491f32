"""Transforms of whole vectors and matrices."""

from __future__ import annotations

from collections.abc import Sequence

import eagerly
from eagerly._C import Size, Tensor
from eagerly.distributions import constraints
from eagerly.distributions.transforms.base import Transform, require_rank
from eagerly.distributions.utils import _limits
from eagerly.nn.functional import logsigmoid, pad


class _OntoSimplex(Transform):
    domain = constraints.real_vector
    codomain = constraints.simplex
    _defined_by = ()
    _growth = 0

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        require_rank(self, shape, 1)
        return Size((*shape[:-1], shape[-1] + self._growth))

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        require_rank(self, shape, 1)
        return Size((*shape[:-1], shape[-1] - self._growth))


class SoftmaxTransform(_OntoSimplex):
    """The softmax along the last dimension, which is not a bijection."""

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


def _log_countdown(x: Tensor) -> Tensor:
    return eagerly.arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()


class StickBreakingTransform(_OntoSimplex):
    """From n numbers to n + 1 probabilities: each number decides a share of what is left, and zeros share evenly."""

    bijective = True
    _growth = 1

    def _call(self, x: Tensor) -> Tensor:
        return self._log_pieces(x).exp().clamp_min(_limits(x.dtype).tiny)

    def _inverse(self, y: Tensor) -> Tensor:
        left = y[..., 1:].flip(-1).cumsum(-1).flip(-1).clamp_min(_limits(y.dtype).tiny)
        return y[..., :-1].log() - left.log() + _log_countdown(left)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        # The determinant is the product of all the pieces.
        return self._log_pieces(x).sum(-1)

    def _log_pieces(self, x: Tensor) -> Tensor:
        log_odds = x - _log_countdown(x)
        return pad(logsigmoid(log_odds), (0, 1)) + pad(logsigmoid(-log_odds).cumsum(-1), (1, 0))


class LowerCholeskyTransform(Transform):
    """Keeps the lower triangle, with the exponential of the diagonal."""

    domain = constraints.independent(constraints.real, 2)
    codomain = constraints.lower_cholesky
    _defined_by = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.tril().diagonal_scatter(x.diagonal(0, -2, -1).exp(), 0, -2, -1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril().diagonal_scatter(y.diagonal(0, -2, -1).log(), 0, -2, -1)


class PositiveDefiniteTransform(Transform):
    """The matrix whose Cholesky factor `LowerCholeskyTransform` gives."""

    domain = LowerCholeskyTransform.domain
    codomain = constraints.positive_definite
    _defined_by = ()

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(eagerly.linalg.cholesky(y))
