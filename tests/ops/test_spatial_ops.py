"""What the samples of convolution, pooling and padding leave out: special values, wrappers and bad arguments."""

import numpy as np
import pytest
from arrays import assert_close, to_numpy
from finite_differences import check_gradients
from references import spatial

import eagerly
from eagerly import _C_ops, from_numpy, ones
from eagerly.nn import functional


def drawn(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_maxima_prefer_the_first_of_equals_and_the_last_nan(dtype, kernels):
    values = [-np.inf, 0, 1, np.inf, np.nan]
    x = np.random.default_rng(0).choice(values, (3, 2, 9, 37), p=[0.5, 0.2, 0.15, 0.05, 0.1]).astype(dtype)
    expected, positions = spatial.max_pooled(x, 2, (2, 3), 2, 1)
    maxima, indices = functional.max_pool2d(from_numpy(x), (2, 3), 2, 1, return_indices=True)
    np.testing.assert_array_equal(maxima.numpy(), expected)
    np.testing.assert_array_equal(indices.numpy(), positions)
    np.testing.assert_array_equal(functional.max_pool2d(from_numpy(x), (2, 3), 2, 1).numpy(), expected)


def test_an_infinity_reaches_only_the_means_of_its_windows(kernels):
    x = eagerly.tensor([[1.0, 3.0, np.inf, 5.0, 7.0]])
    assert functional.avg_pool1d(x, 2, 2, 1, count_include_pad=False).tolist() == [[1.0, np.inf, 6.0]]


def test_the_mean_of_a_constant_is_exact():
    assert (functional.avg_pool2d(ones(1, 1, 21, 21), 7) == 1).all()


def test_none_keeps_a_size_in_adaptive_pooling():
    x = drawn(2, 3, 5, 4)
    means = functional.adaptive_avg_pool2d(from_numpy(x), (None, 3))
    assert_close(to_numpy(means), spatial.adaptively_averaged(x, (5, 3)), 1e-12, 1e-12)
    maxima, indices = functional.adaptive_max_pool3d(from_numpy(x), (2, 2, None), return_indices=True)
    for actual, expected in zip((maxima, indices), spatial.adaptively_maximised(x, (2, 2, 4)), strict=True):
        assert_close(to_numpy(actual), expected)


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("power", [1, 2, 2.5, np.inf, -np.inf])
def test_power_pooling_is_the_norm_of_each_window(axes, power):
    x = np.abs(drawn(2, 3, *[2] * axes))
    pooled = getattr(functional, f"lp_pool{axes}d")(from_numpy(x), power, 2)
    assert_close(to_numpy(pooled).reshape(2, 3), np.linalg.norm(x.reshape(2, 3, -1), power, -1), 1e-12, 1e-12)


def test_power_pooling_of_zeros_has_no_gradient():
    x = eagerly.tensor([[0.0, 0.0, 3.0, 4.0]], requires_grad=True)
    functional.lp_pool1d(x, 2, 2).sum().backward()
    assert_close(to_numpy(x.grad), [[0.0, 0.0, 0.6, 0.8]], 1e-6)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_unpooling_puts_the_maxima_back(axes, kernels):
    x = drawn(1, 2, *[5] * axes)
    maxima, indices = spatial.max_pooled(x, axes, 2)

    def unpooled(inputs):
        return [getattr(functional, f"max_unpool{axes}d")(inputs[0], from_numpy(indices), 2, output_size=x.shape)]

    assert_close(to_numpy(*unpooled([from_numpy(maxima)])), np.where(np.isin(x, maxima), x, 0))
    check_gradients(unpooled, [maxima])


def test_unpooling_does_not_add_up_a_maximum_that_windows_share():
    maxima, indices = functional.max_pool1d(eagerly.tensor([[1.0, 5.0, 2.0]]), 2, 1, return_indices=True)
    assert functional.max_unpool1d(maxima, indices, 2, 1).tolist() == [[0.0, 5.0, 0.0]]


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
def test_the_identity_map_samples_an_image_unchanged(mode, padding_mode):
    x = drawn(1, 2, 3, 4)
    grid = functional.affine_grid(from_numpy(np.eye(2, 3)[None]), x.shape)
    assert_close(to_numpy(functional.grid_sample(from_numpy(x), grid, mode, padding_mode)), x, 1e-12, 1e-12)


def test_points_far_outside_read_no_element():
    grid = eagerly.tensor([[[[1e30, 0.0], [-np.inf, 0.0], [np.nan, 0.0]]]])
    assert functional.grid_sample(ones(1, 1, 2, 2) * np.inf, grid, "nearest").flatten().tolist() == [0, 0, 0]


def positions(*values):
    return eagerly.tensor([values])


IMAGE = ones(1, 2, 4, 4)
BAD_CALLS = [
    (lambda: functional.conv2d(IMAGE, ones(2, 3, 1, 1)), RuntimeError, "channels do not match"),
    (lambda: functional.conv2d(IMAGE, ones(3, 1, 1, 1), groups=2), RuntimeError, "divisible"),
    (lambda: functional.conv2d(IMAGE, ones(2, 2, 5, 1)), RuntimeError, "too small"),
    (lambda: functional.conv2d(IMAGE, ones(2, 2, 0, 1)), RuntimeError, "kernel_size"),
    (lambda: functional.conv2d(IMAGE, ones(2, 2, 1, 1), ones(3)), RuntimeError, "bias"),
    (lambda: functional.conv2d(IMAGE, ones(2, 2, 1, 1).double()), RuntimeError, "same dtype"),
    (lambda: functional.conv2d(IMAGE, ones(2, 2, 1, 1), stride=(1, 1, 1)), RuntimeError, "list of 2"),
    (lambda: functional.conv2d(IMAGE, ones(2, 2, 1, 1), padding=2**62), RuntimeError, "below"),
    (lambda: functional.conv2d(IMAGE, ones(2, 2, 1, 1), stride=2, padding="same"), RuntimeError, "strided"),
    (lambda: functional.conv2d(IMAGE, ones(2, 2, 1, 1), padding="full"), RuntimeError, "Invalid padding"),
    (lambda: functional.conv_transpose2d(IMAGE, ones(2, 1, 1, 1), output_padding=1), RuntimeError, "output padding"),
    (lambda: functional.conv_transpose2d(IMAGE, ones(2, 1, 1, 1), padding=2), RuntimeError, "too small"),
    (lambda: _C_ops._conv(IMAGE, ones(2, 2, 1, 1), None, (2, 2, 4, 4), 1, 0, 1, 1), RuntimeError, "same batch"),
    (lambda: _C_ops._conv_weight(IMAGE, IMAGE, (2, 2, 1, 1), 1, 0, 1, 1), RuntimeError, "2 items"),
    (lambda: functional.fold(ones(4, 5), 3, 2), RuntimeError, "need an input"),
    (lambda: functional.fold(ones(5, 4), 3, 2), RuntimeError, "divisible"),
    (lambda: functional.pixel_shuffle(IMAGE, 2), RuntimeError, "divisible"),
    (lambda: functional.pixel_unshuffle(IMAGE, 0), RuntimeError, "positive"),
    (lambda: functional.channel_shuffle(IMAGE, 3), RuntimeError, "divisible"),
    (lambda: functional.max_pool2d(IMAGE, 2, padding=2), RuntimeError, "at most half"),
    (lambda: functional.max_pool1d(ones(1, 2), 2, 1, 1, 3), RuntimeError, "only padding"),
    (lambda: functional.avg_pool2d(IMAGE, 2, divisor_override=0), RuntimeError, "divisor"),
    (lambda: functional.adaptive_avg_pool2d(IMAGE, -1), ValueError, "negative"),
    (lambda: functional.adaptive_max_pool2d(ones(2, 2), (1, 1)), ValueError, "at least 3"),
    (lambda: functional.lp_pool2d(IMAGE, 0, 2), ValueError, "non-zero"),
    (lambda: functional.max_unpool1d(ones(1, 2), positions(0, 4), 2), IndexError, "out of bounds"),
    (lambda: functional.max_unpool1d(ones(1, 2), positions(0, 3), 2, output_size=[6]), ValueError, "a stride"),
    (lambda: _C_ops._max_unpool(ones(1, 2), positions(0), [4]), RuntimeError, "shape of indices"),
    (lambda: _C_ops._max_pool(ones(4), [3], [2], [2], [0], [1]), RuntimeError, "only padding"),
    (lambda: _C_ops._max_pool_values(ones(4), [1], [2], [1], [2], [1]), RuntimeError, "only padding"),
    (lambda: _C_ops._max_pool_backward(ones(1, 2), positions(0, 4), (1, 4), [2]), IndexError, "out of bounds"),
    (lambda: _C_ops._avg_pool(ones(4), [2], [], [2], [], True, None), RuntimeError, "adaptive"),
    (lambda: _C_ops._avg_pool_backward(ones(3), [4], [2], [2], [2], [0], True, None), RuntimeError, "the shape"),
    (lambda: functional.pad(IMAGE, (1,)), RuntimeError, "divisible by 2"),
    (lambda: functional.pad(IMAGE, (-3, -2)), RuntimeError, "too small"),
    (lambda: functional.pad(IMAGE, (2**62, 2**62)), RuntimeError, "overflows"),
    (lambda: functional.pad(IMAGE.byte(), (1, 1), value=300), RuntimeError, "300"),
    (lambda: functional.pad(IMAGE, (4, 0, 0, 0), "reflect"), RuntimeError, "less than"),
    (lambda: functional.pad(IMAGE, (4, -1, 0, 0), "circular"), RuntimeError, "more than once"),
    (lambda: functional.pad(IMAGE, (1, 1, 1, 1), "replicate", 1), RuntimeError, "value"),
    (lambda: functional.pad(IMAGE, (1, 1), "reflect"), NotImplementedError, "1 to 3 dimensions"),
    (lambda: functional.pad(IMAGE, (1, 1), "mirror"), NotImplementedError, "Unrecognised"),
    (lambda: functional.grid_sample(IMAGE, ones(1, 2, 2, 3)), RuntimeError, "coordinate"),
    (lambda: functional.grid_sample(IMAGE, ones(1, 2, 2, 2), "linear"), ValueError, "mode"),
    (lambda: functional.affine_grid(ones(1, 3, 3), (1, 1, 2, 2)), ValueError, "2 by 3"),
]


@pytest.mark.parametrize(("call", "error", "cause"), BAD_CALLS)
def test_bad_arguments_raise(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
