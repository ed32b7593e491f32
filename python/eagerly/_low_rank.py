"""The leading singular values and vectors, from the matrix's action on a random subspace."""

from __future__ import annotations

from eagerly import _C_ops
from eagerly._C import Tensor


def svd_lowrank(A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None) -> tuple[Tensor, ...]:
    """`U`, `S` and `V` with `q` columns, for which `U @ diag(S) @ V.mT` is near `A - M`.

    Each of the `niter` passes over the matrix sharpens the result where the singular values fall slowly.
    """
    matrix = A if M is None else A - M.expand_as(A)
    is_wide = matrix.size(-2) < matrix.size(-1)
    tall = matrix.mT if is_wide else matrix
    probes = _C_ops.randn(tall.size(-1), 6 if q is None else q, dtype=A.dtype, device=A.device)
    basis = _C_ops.qr(tall @ probes).Q
    for _ in range(2 if niter is None else niter):
        basis = _C_ops.qr(tall @ _C_ops.qr(tall.mT @ basis).Q).Q
    u, s, vh = _C_ops.svd(basis.mT @ tall, full_matrices=False)
    return (vh.mT, s, basis @ u) if is_wide else (basis @ u, s, vh.mT)


def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, ...]:
    """`svd_lowrank` of the rows of `A` less their mean. The columns of `V` are the principal directions."""
    side = min(A.size(-2), A.size(-1))
    if q is not None and not 0 <= q <= side:
        raise ValueError(f"pca_lowrank: q must be from 0 to the shorter side, {side}; got {q}")
    if niter < 0:
        raise ValueError(f"pca_lowrank: niter must not be negative, got {niter}")
    return svd_lowrank(A, min(6, side) if q is None else q, niter, A.mean(-2, keepdim=True) if center else None)
