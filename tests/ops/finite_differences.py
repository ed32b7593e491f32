"""Checks gradients against central differences in float64, along random directions.

A wrong Jacobian J gives the right value of `u @ J @ v` for almost no random u and v, so two evaluations for each input
find what the whole Jacobian would.
"""

import numpy as np
from arrays import assert_close, dtype_name, to_numpy, to_tensor

import eagerly

STEP = 1e-6


def random_like(tensors, seed=0):
    """Cotangents. They are multiples of 1/64, which every float dtype holds exactly."""
    generator = np.random.default_rng(seed)
    shapes = [tuple(tensor.shape) for tensor in tensors]
    values = [generator.integers(16, 128, shape) * generator.choice([-1, 1], shape) / 64 for shape in shapes]
    return [to_tensor(v, dtype_name(tensor.dtype)) for v, tensor in zip(values, tensors, strict=True)]


def gradients(outputs, inputs, cotangents=None, create_graph=False):
    """The vector-Jacobian product, with zeros for an input that no output depends on."""
    cotangents = random_like(outputs) if cotangents is None else cotangents
    recorded = [(y, v) for y, v in zip(outputs, cotangents, strict=True) if y.requires_grad]
    found = [None] * len(inputs)
    if recorded:
        ys, vs = zip(*recorded, strict=True)
        found = eagerly.autograd.grad(ys, inputs, vs, retain_graph=True, create_graph=create_graph, allow_unused=True)
    return [eagerly.zeros_like(x) if grad is None else grad for x, grad in zip(inputs, found, strict=True)]


def _leaves(arrays):
    return [to_tensor(array, "float64").requires_grad_() for array in arrays]


def check_gradients(function, arrays):
    """`function` takes a list of float64 tensors and returns one."""
    inputs = _leaves(arrays)
    outputs = function(inputs)
    cotangents = random_like(outputs)
    weights = [to_numpy(cotangent) for cotangent in cotangents]

    def weighted_sum(position, shift):
        moved = _leaves([array + shift if i == position else array for i, array in enumerate(arrays)])
        return sum((to_numpy(y) * weight).sum() for y, weight in zip(function(moved), weights, strict=True))

    generator = np.random.default_rng(1)
    for position, grad in enumerate(gradients(outputs, inputs, cotangents)):
        assert (tuple(grad.shape), grad.dtype) == (arrays[position].shape, eagerly.float64)
        direction = generator.standard_normal(arrays[position].shape)
        slope = (weighted_sum(position, STEP * direction) - weighted_sum(position, -STEP * direction)) / (2 * STEP)
        try:
            assert_close((to_numpy(grad) * direction).sum(), np.float64(slope), rtol=1e-6, atol=1e-6)
        except AssertionError as error:
            raise AssertionError(f"the gradient of input {position} differs from finite differences{error}") from None


def check_second_gradients(function, arrays):
    """Checks the gradients of the gradients, with respect to the inputs and to the cotangents."""
    count = len(arrays)

    def backward(tensors):
        return gradients(function(tensors[:count]), tensors[:count], tensors[count:], create_graph=True)

    check_gradients(backward, [*arrays, *map(to_numpy, random_like(function(_leaves(arrays)), seed=2))])
