"""Writes by position, on copies."""

import operator

import numpy as np

_COMBINE = {
    "replace": lambda _, new: new,
    **dict.fromkeys(("sum", "add", "mean"), operator.add),
    **dict.fromkeys(("prod", "multiply"), operator.mul),
    "amax": np.maximum,
    "amin": np.minimum,
}


def scatter_reduce(x, dim, index, src, how, include_self=True):
    result, counts = np.atleast_1d(x).copy(), np.full(x.shape or 1, int(include_self))
    index = np.atleast_1d(index)
    src = np.full(index.shape, src, x.dtype) if np.ndim(src) == 0 else src
    for source in np.ndindex(index.shape):
        place = list(source)
        place[dim] = index[source]
        place = tuple(place)
        result[place] = _COMBINE[how](result[place], src[source]) if counts[place] else src[source]
        counts[place] += 1
    if how == "mean":
        result = (np.divide if x.dtype.kind == "f" else np.floor_divide)(result, np.maximum(counts, 1)).astype(x.dtype)
    return result.reshape(x.shape)


def index_put(x, index, values, accumulate):
    result = x.copy()
    if accumulate:
        np.add.at(result, index, np.asarray(values).astype(x.dtype))
    else:
        result[index] = values
    return result


def masked_scatter(x, mask, source):
    mask = np.broadcast_to(mask, x.shape)
    return index_put(x, mask, source.ravel()[: mask.sum()], False)
