"""The LSTM kernels against their composites."""

import pytest
from fused import assert_independent_of_threads, check_against_composite, normal

import eagerly
from eagerly import _C_ops

# Steps, batch and size: one member, a batch that threads share, and a weight that they share.
SHAPES = [(9, 1, 19), (2, 3, 7), (6, 21, 70), (3, 1, 190), (3, 30, 200)]


def operands(steps, batch, size, dtype):
    weight = normal(size, 4 * size, dtype=dtype).t() / size**0.5
    states = normal(batch, 2, size, dtype=dtype).unbind(1)
    return normal(batch, steps, 4 * size, dtype=dtype).transpose(0, 1), *states, weight


def layer(reverse):
    return lambda *tensors: eagerly.cat(_C_ops._lstm(*tensors, reverse))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", [eagerly.float32, eagerly.float64, eagerly.bfloat16], ids=str)
@pytest.mark.parametrize("reverse", [False, True])
def test_states_and_gradients_are_the_composites(shape, dtype, reverse):
    check_against_composite(layer(reverse), *operands(*shape, dtype))


def test_threads_that_share_a_batch_change_nothing():
    assert_independent_of_threads(layer(False), *operands(6, 21, 70, eagerly.float32))
