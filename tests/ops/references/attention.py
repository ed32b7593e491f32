"""References for attention and dropout."""

import numpy as np

from . import basic


def dropout_factors(shape, p, seed, offset):
    return (basic.philox(shape, seed, offset) >= int(p * 2**32)) * (1 / (1 - p) if p < 1 else 0.0)


def attention(query, key, value, mask=None, is_causal=False, scale=None, enable_gqa=False, dropout=(0.0, 0, 0)):
    if enable_gqa:
        key, value = (x.repeat(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ key.swapaxes(-1, -2) * (query.shape[-1] ** -0.5 if scale is None else scale)
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    sees_none = (scores == -np.inf).all(-1, keepdims=True)
    weights = np.where(sees_none, 0, basic.softmax(np.where(sees_none, 0, scores), -1))
    return (weights * dropout_factors(weights.shape, *dropout) if dropout[0] else weights) @ value


def fused_attention(query, key, value, mask, scale, is_causal, interleaved, *dropout):
    order = (0, 2, 1, 3) if interleaved else (0, 1, 2, 3)
    heads = (x.transpose(order) for x in (query, key, value))
    return attention(*heads, mask, is_causal, scale, True, dropout).transpose(order)
