"""Windows, diagonals and partial replacement."""

import numpy as np


def windows(x, dim, size, step):
    if x.ndim == 0:
        return x.reshape(1)[:size]
    every = np.lib.stride_tricks.sliding_window_view(x, size, dim)
    return np.take(every, range(0, every.shape[dim % x.ndim], step), dim % x.ndim)


def added_windows(upstream, shape, dim, size, step):
    total = np.zeros(shape).ravel()
    np.add.at(total, windows(np.arange(total.size).reshape(shape), dim, size, step), upstream)
    return total.reshape(shape)


def diag_embed(x, offset, dim1, dim2):
    side = x.shape[-1] + abs(offset)
    matrices = np.zeros((*x.shape[:-1], side, side), x.dtype)
    steps = np.arange(x.shape[-1])
    matrices[..., steps + max(-offset, 0), steps + max(offset, 0)] = x
    return np.moveaxis(matrices, (-2, -1), (dim1, dim2))


def replaced(x, part, values):
    """A copy of `x` with `values` at the elements that the function `part` picks."""
    result = x.flatten()
    result[part(np.arange(x.size).reshape(x.shape))] = values
    return result.reshape(x.shape)


def filled_diagonal(x, value, wrap):
    result = x.copy()
    np.fill_diagonal(result, value, wrap)
    return result


def trapezoids(y, x, dx, dim):
    heights = np.moveaxis(y.astype(float), dim, -1)
    widths = (
        (dx or 1) if x is None else np.diff(x.astype(float) if x.ndim == 1 else np.moveaxis(x.astype(float), dim, -1))
    )
    return np.moveaxis((heights[..., 1:] + heights[..., :-1]) / 2 * widths, -1, dim)
