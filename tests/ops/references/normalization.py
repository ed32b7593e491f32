"""References for the normalisation layers."""

import math

import numpy as np


def _standardised(x, axes, eps, centers=True):
    deviations = x - x.mean(axes, keepdims=True) if centers else x
    return deviations / np.sqrt((deviations**2).mean(axes, keepdims=True) + eps)


def _along_channels(parameter, x):
    return None if parameter is None else parameter.reshape(-1, *[1] * (x.ndim - 2))


def _affine(x, weight, bias):
    return x * (1 if weight is None else weight) + (0 if bias is None else bias)


def _groups(x, groups):
    return x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)


def layer_norm(x, normalized_shape, weight, bias, eps, centers=True):
    return _affine(_standardised(x, tuple(range(-len(normalized_shape), 0)), eps, centers), weight, bias)


def batch_norm(x, running_mean, running_var, weight, bias, training, eps):
    if training:
        normalised = _standardised(x, (0, *range(2, x.ndim)), eps)
    else:
        normalised = (x - _along_channels(running_mean, x)) / np.sqrt(_along_channels(running_var, x) + eps)
    return _affine(normalised, _along_channels(weight, x), _along_channels(bias, x))


def group_norm(x, groups, weight, bias, eps):
    normalised = _standardised(_groups(x, groups), -1, eps).reshape(x.shape)
    return _affine(normalised, _along_channels(weight, x), _along_channels(bias, x))


def group_statistics(x, groups, eps):
    return _groups(x, groups).mean(-1), 1 / np.sqrt(_groups(x, groups).var(-1) + eps)


def window_sum(x, before, after):
    return np.stack([x[:, max(0, c - before) : c + after + 1].sum(1) for c in range(x.shape[1])], 1)
