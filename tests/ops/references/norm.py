"""Norms of vectors and matrices."""

import numpy as np


def vector_norm(x, order, dim, keepdim):
    return np.linalg.vector_norm(x, ord=order, axis=None if x.ndim == 0 else dim, keepdims=keepdim)


def renorm(x, p, dim, maxnorm):
    norms = vector_norm(x, p, tuple(axis for axis in range(x.ndim) if axis != dim % x.ndim), True)
    return x * np.where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)
