"""References for losses and distances."""

import numpy as np
import scipy.special

from . import basic


def implicit_dim(x, dim):
    return int(x.ndim not in (0, 1, 3)) if dim is None else dim


def or_one(weight):
    return 1 if weight is None else weight


def reduction_of(size_average, reduce, reduction):
    if size_average is None and reduce is None:
        return reduction
    return "none" if reduce is False else "sum" if size_average is False else "mean"


def weighted_loss(losses, weight, reduction):
    return basic.reduce_loss(losses * or_one(weight), reduction, None if weight is None else weight.sum())


def binary_surprisal(p, target):
    return -target * np.maximum(np.log(p), -100) - (1 - target) * np.maximum(np.log1p(-p), -100)


def logistic_surprisal(logits, target, pos_weight):
    return -pos_weight * target * scipy.special.log_expit(logits) - (1 - target) * scipy.special.log_expit(-logits)


def divergence(log_q, p, reduction):
    terms = scipy.special.rel_entr(p, np.exp(log_q))
    return basic.reduce_loss(terms, reduction, np.atleast_1d(log_q).shape[0] if reduction == "batchmean" else None)


def poisson_surprisal(x, count, log_input, full, eps):
    rate, log_rate = (np.exp(x), x) if log_input else (x, np.log(x + eps))
    stirling = np.log(np.sqrt(2 * np.pi * count) * (count / np.e) ** count)
    return rate - count * log_rate + np.where(full & (count > 1), stirling, 0)


def gaussian_surprisal(mean, x, variance, full):
    variance = variance[..., None] if 0 < np.ndim(variance) < mean.ndim else variance
    return -np.log(np.exp(-((x - mean) ** 2) / (2 * variance)) / np.sqrt(variance * (2 * np.pi if full else 1)))


def cosines(a, b, dim):
    a, b = np.broadcast_arrays(a, b)
    return (a * b).sum(dim) / np.linalg.norm(a, axis=dim) / np.linalg.norm(b, axis=dim)


def cosine_embedding(a, b, target, margin):
    cosine = (a * b).sum(-1) / np.sqrt(((a * a).sum(-1) + 1e-12) * ((b * b).sum(-1) + 1e-12))
    return np.where(target == 1, 1 - cosine, np.maximum(cosine - margin, 0))


def multi_margin(scores, target, p, margin, weight):
    losses = [
        (np.maximum(margin - row[y] + np.delete(row, y), 0) ** p).sum()
        / len(row)
        * (1 if weight is None else weight[y])
        for row, y in zip(np.atleast_2d(scores), np.atleast_1d(target), strict=True)
    ]
    return np.reshape(losses, target.shape)


def multilabel_margin(scores, target):
    losses = []
    for row, entries in zip(np.atleast_2d(scores), np.atleast_2d(target).tolist(), strict=True):
        listed = entries[: [*entries, -1].index(-1)]
        others = [x for i, x in enumerate(row) if i not in listed]
        losses.append(sum(max(1 - row[y] + x, 0) for y in listed for x in others) / len(row))
    return np.reshape(losses, scores.shape[:-1])


def triplet_margin(anchor, positive, negative, margin, p, eps, swap):
    def distance(a, b):
        return np.linalg.norm(1.0 * a - b + eps, p, -1)

    apart = np.minimum(distance(anchor, negative), distance(positive, negative) if swap else np.inf)
    return np.maximum(distance(anchor, positive) - apart + margin, 0)


def nll_loss_backward(upstream, size, target, weight, ignore_index, reduction, smoothing):
    """The loss is linear, so each element of its gradient is the loss of a unit input."""
    units = np.eye(int(np.prod(size))).reshape(int(np.prod(size)), *size)
    slopes = [(upstream * basic.nll_loss(x, target, weight, ignore_index, reduction, smoothing)).sum() for x in units]
    return np.reshape(slopes, size)
