"""Convolutions on the CPU. The values are small integers, so every order of summation gives the exact result."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from references import spatial

import eagerly
from eagerly import from_numpy
from eagerly.nn import functional

# Images, weights, stride, padding, dilation and groups.
OWN_LOOPS = [
    ((3, 5, 61, 70), (7, 5, 3, 3), 1, 1, 1, 1),
    ((1, 24, 90, 50), (9, 24, 3, 3), 1, 2, 2, 1),
    ((2, 3, 75, 83), (13, 3, 7, 7), 2, 3, 1, 1),
    ((5, 37, 14, 13), (37, 1, 3, 3), 1, 1, 1, 37),
    ((2, 6, 40, 41), (12, 1, 5, 4), (2, 3), (2, 0), (3, 2), 6),
    ((2, 9, 33, 35), (6, 9, 1, 1), 2, 0, 1, 1),
    ((2, 70, 41, 43), (22, 35, 1, 1), 1, 0, 1, 2),
    ((3, 4, 4, 8), (8, 2, 1, 1), 1, 0, 1, 2),
    ((1, 4, 20001), (6, 2, 9), 3, 20, 2, 2),
    ((2, 3, 17, 18, 19), (5, 3, 3, 2, 3), (1, 2, 1), 1, 1, 1),
    ((2, 3, 6, 7), (4, 3, 6, 7), 1, 0, 1, 1),
    ((1, 64, 3, 307), (8, 64, 3, 3), 1, 0, 1, 1),
    ((1, 48, 3, 61, 19), (4, 48, 3, 3, 3), 1, 0, 1, 1),
]
LIBRARY = [
    ((4, 136, 14, 15), (144, 136, 3, 3), 1, 1, 1, 1),
    ((4, 128, 15, 14), (160, 128, 4, 3), 2, (1, 0), 1, 1),
    ((4, 256, 12, 12), (256, 128, 3, 3), 1, 2, 2, 2),
    ((8, 128, 90), (128, 128, 5), 1, 2, 1, 1),
    ((2, 128, 5, 6, 7), (128, 128, 3, 3, 3), 1, 1, 1, 1),
    ((4, 128, 8, 8), (128, 128, 3, 3), 1, 4, 1, 1),
    ((16, 200, 9, 9), (200, 1, 3, 3), 1, 1, 1, 200),
    ((4, 50, 23, 22), (50, 1, 7, 7), 1, 3, 1, 50),
]
UNFOLDED = [
    ((3, 33, 17, 19), (37, 33, 1, 1), 1, 0, 1, 1),
    ((1, 35, 53, 47), (32, 35, 1, 1), 1, 0, 1, 1),
    ((5, 701, 3, 5), (33, 701, 1, 1), 1, 0, 1, 1),
    ((3, 33, 41, 39), (35, 33, 1, 1), 2, 1, 1, 1),
    ((2, 341, 9, 7), (67, 341, 1, 1), (1, 2), 0, 1, 1),
    ((7, 75, 7, 6), (129, 75, 3, 3), 1, 1, 1, 1),
    ((1, 33, 19, 12), (128, 33, 3, 2), (2, 1), (2, 0), (1, 3), 1),
    ((3, 32, 70), (130, 32, 5), 1, 2, 2, 1),
    ((2, 32, 4, 5, 3), (128, 32, 2, 3, 3), 1, 1, 1, 1),
]


def small_integers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def channels_last(array):
    return from_numpy(np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1))


def check_all_directions(images, weights, stride, padding, dilation, groups, dtype, lay_out=from_numpy):
    steps = [np.broadcast_to(step, len(images) - 2).tolist() for step in (stride, padding, dilation)]
    x, w = small_integers(images, dtype), small_integers(weights, dtype, 1)
    bias, back_bias = small_integers(weights[0], dtype, 2), small_integers(images[1], dtype, 3)
    features = spatial.convolve(x, w, bias, *steps, groups)
    upstream = small_integers(features.shape, dtype, 4)
    ops = eagerly._C_ops
    for actual, expected in (
        (ops._conv(lay_out(x), lay_out(w), from_numpy(bias), features.shape, *steps, groups), features),
        (
            ops._conv_transpose(lay_out(upstream), lay_out(w), from_numpy(back_bias), images, *steps, groups),
            spatial.conv_transpose_of_size(upstream, w, back_bias, images, *steps, groups),
        ),
        (
            ops._conv_weight(lay_out(upstream), lay_out(x), weights, *steps, groups),
            spatial.conv_weight_of_size(upstream, x, weights, *steps, groups),
        ),
    ):
        np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", OWN_LOOPS, ids=str)
def test_slabs_bundles_and_threads(case, dtype):
    check_all_directions(*case, dtype)


@pytest.mark.parametrize("lay_out", [from_numpy, channels_last])
@pytest.mark.parametrize("case", LIBRARY, ids=str)
def test_convolutions_for_the_library(case, lay_out):
    check_all_directions(*case, np.float32, lay_out)


@pytest.mark.parametrize(("dtype", "threads"), [(np.float32, 2), (np.float64, 1), (np.float64, 6)])
@pytest.mark.parametrize("case", UNFOLDED, ids=str)
def test_convolutions_as_products(case, dtype, threads):
    before = eagerly.get_num_threads()
    eagerly.set_num_threads(threads)
    try:
        check_all_directions(*case, dtype)
    finally:
        eagerly.set_num_threads(before)


def test_random_geometries_with_one_long_axis():
    generator = np.random.default_rng(1)
    for _ in range(40):
        axes = int(generator.integers(1, 4))
        kernel, stride, dilation = generator.integers(1, [[4], [3], [3]], (3, axes))
        lengths = dilation * (kernel - 1) + 1 + generator.choice([0, 0, 2], axes)
        lengths[generator.integers(axes)] += generator.integers(200, 900)
        inputs, outputs = generator.integers([16, 1], [65, 16]).tolist()
        check_all_directions((1, inputs, *lengths), (outputs, inputs, *kernel), stride, 0, dilation, 1, np.float64)


def test_random_small_geometries():
    generator = np.random.default_rng(0)
    for _ in range(300):
        axes, groups, batch = generator.integers(1, 4, 3).tolist()
        kernel, stride, dilation = generator.integers(1, 5, (3, axes))
        padding = generator.integers(0, 5, axes)
        lengths = np.maximum(dilation * (kernel - 1) + 1 - 2 * padding, 1) + generator.integers(0, 36 // axes, axes)
        inputs, outputs = generator.integers(1, 7, 2).tolist()
        images, weights = (batch, groups * inputs, *lengths), (groups * outputs, inputs, *kernel)
        check_all_directions(images, weights, stride, padding, dilation, groups, np.float32)


def test_a_nan_stays_in_its_own_group():
    x = np.ones((1, 2, 5, 5), np.float32)
    x[0, 1] = np.nan
    images, weights = from_numpy(x).requires_grad_(), eagerly.ones(2, 1, 3, 3, requires_grad=True)
    features = functional.conv2d(images, weights, groups=2)
    features.backward(eagerly.ones_like(features))
    assert features[0, 0].tolist() == weights.grad[0, 0].tolist() == [[9.0] * 3] * 3
    assert weights.grad[1].isnan().all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("side", "stride"), [(8, 1), (8, 2), (202, 1), (202, 2)])
def test_a_nan_pixel_reaches_only_the_taps_that_read_it(side, stride, dtype):
    x = np.ones((1, 1, side, side), dtype)
    x[0, 0, 0, -1] = np.nan
    weights = from_numpy(np.ones((1, 1, 3, 3), dtype)).requires_grad_()
    functional.conv2d(from_numpy(x), weights, stride=stride).sum().backward()
    windows = np.lib.stride_tricks.sliding_window_view(x[0, 0], (3, 3))[::stride, ::stride]
    np.testing.assert_array_equal(weights.grad[0, 0].numpy(), windows.sum((0, 1)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("side", "stride"), [(4, 1), (4, 2), (301, 1), (301, 2)])
def test_an_infinite_weight_reaches_only_the_pixels_that_it_touches(side, stride, dtype):
    w = np.ones((1, 1, 3, 3), dtype)
    w[0, 0, 0, 0] = np.inf
    reach = (side - 1) * stride + 1
    expected = np.zeros((reach + 2, reach + 2), dtype)
    for row, column in np.ndindex(3, 3):
        expected[row : row + reach : stride, column : column + reach : stride] += w[0, 0, row, column]
    images = functional.conv_transpose2d(from_numpy(np.ones((1, 1, side, side), dtype)), from_numpy(w), stride=stride)
    np.testing.assert_array_equal(images[0, 0].numpy(), expected)


@pytest.mark.parametrize(("threads", "groups"), [(2, 1), (7, 1), (16, 2)])
def test_many_threads_share_out_the_weight_gradient(threads, groups):
    random = np.random.default_rng(0)
    x, upstream = random.normal(size=(16, 7 * groups, 10, 10)), random.normal(size=(16, 70 * groups, 2, 2))
    weights = eagerly.zeros(70 * groups, 7, 9, 9, dtype=eagerly.float64, requires_grad=True)
    earlier = eagerly.get_num_threads()
    eagerly.set_num_threads(threads)
    try:
        functional.conv2d(from_numpy(x), weights, groups=groups).backward(from_numpy(upstream))
    finally:
        eagerly.set_num_threads(earlier)
    windows = np.lib.stride_tricks.sliding_window_view(x.reshape(16, groups, 7, 10, 10), (9, 9), (3, 4))
    expected = np.einsum("ngoyx,ngiyxrc->goirc", upstream.reshape(16, groups, 70, 2, 2), windows)
    np.testing.assert_allclose(weights.grad.numpy(), expected.reshape(weights.shape), atol=1e-12)


def test_threads_share_the_library_and_its_cache():
    weights = eagerly.ones(128, 128, 3, 3)

    def centre(turn):
        return functional.conv2d(eagerly.full((4, 128, 10, 10 + turn % 3), float(turn)), weights, padding=1)[3, 5, 4, 4]

    with ThreadPoolExecutor(4) as pool:
        assert [x.item() for x in pool.map(centre, range(24))] == [turn * 128 * 9 for turn in range(24)]


def test_a_forked_child_convolves_after_its_parent_did(run_python):
    source = """
        import os
        def convolve():
            return eagerly.conv2d(eagerly.ones(4, 128, 14, 14), eagerly.ones(128, 128, 3, 3)).mean().item()
        convolve()
        if os.fork() == 0:
            print(convolve(), flush=True)
            os._exit(0)
        print(os.wait()[1], convolve())
    """
    assert run_python(source).split() == ["1152.0", "0", "1152.0"]
