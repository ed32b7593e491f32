"""Scans, sorting and searching."""

from collections import Counter

import numpy as np


def scan(function, x, dim):
    return function(np.atleast_1d(x), dim).reshape(x.shape)


def running_argmax(x, dim):
    vectors = np.moveaxis(np.atleast_1d(x), dim, -1)
    is_best = vectors == np.maximum.accumulate(vectors, -1)
    return np.moveaxis(np.maximum.accumulate(is_best * np.arange(vectors.shape[-1]), -1), -1, dim).reshape(x.shape)


def stable_order(x, dim, descending):
    keys = np.atleast_1d(x).astype(float) * (-1 if descending else 1)
    return np.argsort(keys, dim, kind="stable").reshape(x.shape)


def top(x, k, dim, largest):
    if x.ndim == 0:
        return x, np.zeros((), np.int64)
    order = np.take(stable_order(x, dim, largest), np.arange(x.shape[dim])[:k], dim)
    return np.take_along_axis(x, order, dim), order


def ranked(x, rank, dim, keepdim):
    """The element of a rank, by default the median's, and its position."""
    if x.ndim == 0:
        return top(x, 1, dim, False)
    rank = (x.shape[dim] - 1) // 2 if rank is None else rank
    return tuple(np.take(part, [rank] if keepdim else rank, dim) for part in top(x, None, dim, False))


def most_frequent(x, dim, keepdim):
    def last_place(vector):
        counts = Counter(vector.tolist())
        return np.flatnonzero(vector == min(counts, key=lambda value: (-counts[value], value)))[-1:]

    if x.ndim == 0:
        return top(x, 1, dim, False)
    places = np.apply_along_axis(last_place, dim, x)
    return tuple(part if keepdim else part.squeeze(dim) for part in (np.take_along_axis(x, places, dim), places))


def search_rows(rows, sought, right):
    side = "right" if right else "left"
    if rows.ndim == 1:
        return np.searchsorted(rows, sought, side)
    return np.stack([np.searchsorted(row, values, side) for row, values in zip(rows, sought, strict=True)])
