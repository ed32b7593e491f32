"""The normalisation kernels, at sizes that reach their vector bodies, tails, tiles and threads."""

import numpy as np
import pytest
from fused import assert_independent_of_threads, check_against_composite, normal

import eagerly
from eagerly import bfloat16, float16, float32, float64
from eagerly.nn import functional

# The dtypes of an input and of its parameters.
each_dtype = pytest.mark.parametrize(
    ("dtype", "parameter_dtype"), [(float32, float32), (float64, float64), (bfloat16, float32), (float16, float16)]
)
# Planes that are short, long and longer than a tile; matrices with several slabs and strips; and tails of each.
CHANNEL_SHAPES = [(3, 4, 3), (5, 6, 7, 7), (2, 4, 95, 97), (70, 10, 3, 3), (700, 22), (3, 530, 4, 6), (2, 6, 2, 3, 5)]


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def parameters(size, dtype):
    return normal(size, dtype=dtype, seed=1), normal(size, dtype=dtype, seed=2)


def layer_norm(x, weight=None, bias=None):
    return functional.layer_norm(x, x.shape[-1:], weight, bias)


def rms_norm(x, weight=None):
    return functional.rms_norm(x, x.shape[-1:], weight, 1e-3)


def batch_norm(x, weight=None, bias=None):
    return functional.batch_norm(x, None, None, weight, bias, training=True)


def group_norm(x, weight=None, bias=None):
    return functional.group_norm(x, 2, weight, bias)


@each_dtype
@pytest.mark.parametrize("shape", [(5, 3), (4, 16), (9, 37), (3, 64), (263, 259), (5, 8200)])
def test_rows(shape, dtype, parameter_dtype):
    x, (weight, bias) = normal(*shape, dtype=dtype), parameters(shape[-1], parameter_dtype)
    check_against_composite(layer_norm, x, weight, bias)
    check_against_composite(layer_norm, x)
    check_against_composite(lambda x, bias: layer_norm(x, None, bias), x.t().contiguous().t(), bias)
    check_against_composite(rms_norm, x, weight)


@each_dtype
@pytest.mark.parametrize("shape", CHANNEL_SHAPES)
def test_channels(shape, dtype, parameter_dtype):
    weight, bias = parameters(shape[1], parameter_dtype)

    def evaluation(x, weight, bias):
        mean, root = (statistic.to(weight.dtype) for statistic in parameters(shape[1], bfloat16))
        return functional.batch_norm(x, mean, root.abs(), weight, bias, eps=0.25)

    planar = normal(*shape, dtype=dtype)
    for x in (planar, channels_last(planar)):
        for function in (batch_norm, group_norm, evaluation):
            check_against_composite(function, x, weight, bias)
    check_against_composite(batch_norm, planar)


@pytest.mark.parametrize("function", [layer_norm, batch_norm, group_norm])
@pytest.mark.parametrize("layout", [eagerly.clone, channels_last])
def test_results_do_not_depend_on_the_threads(function, layout):
    assert_independent_of_threads(function, layout(normal(7, 40, 9, 40)), *parameters(40, float32))


@pytest.mark.parametrize(("function", "axes"), [(layer_norm, -1), (batch_norm, (0, 2, 3))])
@pytest.mark.parametrize("layout", [eagerly.clone, channels_last])
def test_the_variance_survives_a_large_mean_and_an_outlier_in_front(function, axes, layout):
    for offset, first in ((1e4, 1e4), (0, 1e4)):
        x = normal(3, 2, 2, 9000) + offset
        x[0, :, 0, 0] = first
        exact = x.double().numpy()
        expected = (exact - exact.mean(axes, keepdims=True)) / np.sqrt(exact.var(axes, keepdims=True) + 1e-5)
        # The mean itself can only be had to half a unit in the last place.
        np.testing.assert_allclose(function(layout(x)).numpy(), expected, rtol=1e-5, atol=1e-6 + offset * 2.0**-24)


@pytest.mark.parametrize("function", [layer_norm, batch_norm, group_norm])
@pytest.mark.parametrize("layout", [eagerly.clone, channels_last])
def test_a_constant_input_gives_zeros(function, layout):
    assert not function(layout(eagerly.full((3, 4, 5, 77), 1234.567))).any()


@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("layout", [eagerly.clone, channels_last])
def test_a_value_that_is_not_finite_spoils_its_own_statistics_only(poison, layout):
    x = normal(2, 4, 3, 19)
    x[1, 2, 1, 18] = poison
    for function, spoiled in ((layer_norm, np.s_[1, 2, 1]), (batch_norm, np.s_[:, 2]), (group_norm, np.s_[1, 2:])):
        expected = np.zeros(tuple(x.shape), bool)
        expected[spoiled] = True
        np.testing.assert_array_equal(function(layout(x)).isnan().numpy(), expected)
