"""References for embeddings."""

import numpy as np


def add_rows(table, sources, targets, factors, size):
    rows = table if sources is None else table[sources]
    result = np.zeros(size)
    np.add.at(result, slice(None) if targets is None else targets, rows if factors is None else rows * factors[:, None])
    return result


def embedding_backward(upstream, indices, size, padding_idx, scale_grad_by_freq):
    result = np.zeros(size)
    for row in set(indices.flat) - {padding_idx}:
        result[row] = (np.mean if scale_grad_by_freq else np.sum)(upstream[indices == row], 0)
    return result


def embedding_bag(weight, indices, offsets, mode, factors, include_last_offset, padding_idx):
    entries = np.arange(indices.size).reshape(indices.shape)
    bags = entries if offsets is None else np.split(entries, offsets)[1 : -1 if include_last_offset else None]
    rows = weight[indices.ravel()] * (1 if factors is None else factors.reshape(-1, 1))
    result = np.zeros((len(bags), weight.shape[1]))
    for position, bag in enumerate(bags):
        kept = bag if padding_idx is None else bag[indices.ravel()[bag] != padding_idx % len(weight)]
        if len(kept):
            result[position] = getattr(np, mode)(rows[kept], 0)
    return result
