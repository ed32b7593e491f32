"""Products and factorisations, and matrices that are well enough conditioned to test them on."""

import numpy as np
import scipy.linalg


def cross(a, b, dim):
    def turned(x, steps):
        return np.roll(x, -steps, dim)

    return turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1)


def solve(a, b, left):
    if b.ndim == 1 or b.shape == a.shape[:-1]:
        return np.linalg.solve(a, b[..., None])[..., 0]
    return b @ np.linalg.inv(a) if not left else np.linalg.solve(a, b)


def solve_triangular(a, b, upper, left, unitriangular):
    triangle = np.triu(a) if upper else np.tril(a)
    inverse = np.linalg.inv(np.where(np.eye(a.shape[-1]), 1, triangle) if unitriangular else triangle)
    return inverse @ b if left else b @ inverse


def triangular_solve(b, a, upper, transpose, unitriangular):
    solution = solve_triangular(a.mT if transpose else a, b, upper != transpose, True, unitriangular)
    return solution, np.broadcast_to(a, solution.shape[:-2] + a.shape[-2:])


def from_cholesky(factor, upper):
    lower = np.tril(factor.mT if upper else factor)
    return lower @ lower.mT


def lu_factor(a):
    factors, pivots = np.zeros_like(a), np.zeros((*a.shape[:-2], min(a.shape[-2:])), np.int32)
    info = np.zeros(a.shape[:-2], np.int32)
    for index in np.ndindex(info.shape if a.size else 0):
        factors[index], pivots[index], info[index] = scipy.linalg.lapack.dgetrf(a[index])
    return factors, pivots + 1, info


def lu_solve(factors, pivots, b, left, adjoint):
    a = (np.tril(factors, -1) + np.eye(factors.shape[-1])) @ np.triu(factors)
    for index in np.ndindex(a.shape[:-2]):
        for row, partner in reversed(list(enumerate(pivots[index] - 1))):
            a[index][[row, partner]] = a[index][[partner, row]]
    inverse = np.linalg.inv(a.mT if adjoint else a)
    return inverse @ b if left else b @ inverse


def reflections(a, tau):
    identity = np.eye(a.shape[-2])
    total = np.broadcast_to(identity, a.shape[:-2] + identity.shape)
    for k in range(tau.shape[-1]):
        vector = np.tril(a, -1)[..., k, None] + identity[:, k, None]
        total = total @ (identity - tau[..., k, None, None] * vector * vector.mT)
    return total


def ormqr(a, tau, other, left, transpose):
    q = reflections(a, tau).mT if transpose else reflections(a, tau)
    return q @ other if left else other @ q


def matrix_rank(a, atol, rtol):
    values = np.linalg.svdvals(a)
    floor = np.maximum(atol or 1e-6, (0 if rtol is None else rtol) * values.max(-1, initial=0))
    return (values > np.asarray(floor)[..., None]).sum(-1)


def matrix_exp(a):
    """The series, in extended precision. SciPy's `expm` is less accurate than the tests' tolerance."""
    term = total = np.eye(a.shape[-1], dtype=np.longdouble)
    for k in range(1, 25):
        term = term @ a / (16 * k)
        total = total + term
    return np.linalg.matrix_power(total, 16).astype(float)
