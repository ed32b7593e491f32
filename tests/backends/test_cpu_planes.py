"""Pooling, resampling, padding and unfolding on the CPU, against their composites at sizes that use every path."""

from functools import partial

import numpy as np
import pytest
from layouts import small_integers

import eagerly
from eagerly import from_numpy
from eagerly.nn import functional

# Many small planes, a few large ones that threads share, and lines narrower than a vector.
IMAGES = [(7, 53, 14, 15), (1, 3, 151, 163), (2, 3, 9, 5)]
ON_IMAGES = {
    "max": partial(functional.max_pool2d, kernel_size=3, stride=2, padding=1, ceil_mode=True),
    "max_dilated": partial(functional.max_pool2d, kernel_size=(2, 3), stride=1, dilation=(3, 2)),
    "adaptive_max": partial(functional.adaptive_max_pool2d, output_size=(11, 1)),
    "avg": partial(functional.avg_pool2d, kernel_size=3, stride=2, padding=1, count_include_pad=False),
    "avg_with_gaps": partial(functional.avg_pool2d, kernel_size=2, stride=3, ceil_mode=True),
    "adaptive_avg": partial(functional.adaptive_avg_pool2d, output_size=(12, 7)),
    "nearest": partial(functional.interpolate, scale_factor=(0.4, 2)),
    "bilinear": partial(functional.interpolate, scale_factor=1.5, mode="bilinear"),
    "bicubic": partial(functional.interpolate, size=(8, 19), mode="bicubic", antialias=True),
    "constant": partial(functional.pad, pad=(3, -1, 1, 2), value=2),
    "reflect": partial(functional.pad, pad=(2, 1, 3, -2), mode="reflect"),
    "replicate": partial(functional.pad, pad=(0, 0, 1, 2, 2, 0), mode="replicate"),
    "circular": partial(functional.pad, pad=(2, -1, 1, 3), mode="circular"),
    "unfold": partial(functional.unfold, kernel_size=(2, 3), padding=1, stride=(1, 2)),
}
OTHER_RANKS = [
    (partial(functional.max_pool1d, kernel_size=4, stride=3), (1, 70001)),
    (partial(functional.avg_pool1d, kernel_size=4, stride=3), (9, 41, 203)),
    (partial(functional.max_pool3d, kernel_size=2, stride=(1, 2, 1)), (4, 9, 11, 12, 17)),
    (partial(functional.avg_pool3d, kernel_size=3, stride=2, padding=1), (1, 2, 31, 33, 35)),
    (partial(functional.interpolate, size=(13, 5, 20), mode="trilinear"), (4, 9, 11, 12, 17)),
]


def outcome(function, values):
    x = from_numpy(values).requires_grad_()
    result = function(x)
    result.backward(from_numpy(small_integers(result.shape, values.dtype.type, 1)))
    return function(x.detach()).numpy(), result.detach().numpy(), x.grad.numpy()


def with_primitives_only(function, *arguments):
    previous = eagerly._C.set_primitives_only(True)
    try:
        return function(*arguments)
    finally:
        eagerly._C.set_primitives_only(previous)


def check_against_composite(function, shape, dtype):
    values = small_integers(shape, dtype)  # with many ties, which a maximum's gradient shows
    tolerance = 64 * np.finfo(dtype).eps
    for actual, expected in zip(
        outcome(function, values), with_primitives_only(outcome, function, values), strict=True
    ):
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ON_IMAGES)
def test_images(name, dtype):
    for shape in IMAGES:
        check_against_composite(ON_IMAGES[name], shape, dtype)


@pytest.mark.parametrize(("function", "shape"), OTHER_RANKS)
def test_sequences_and_volumes(function, shape):
    check_against_composite(function, shape, np.float32)


@pytest.mark.parametrize("name", ["max", "adaptive_max", "avg", "bilinear"])
@pytest.mark.parametrize("shape", [(2, 9, 7, 6), (1, 37, 60, 61), (40, 12, 19, 18)])
def test_channels_last(name, shape):
    values = small_integers(shape, np.float32)
    strided = np.moveaxis(np.moveaxis(values, 1, -1).copy(), -1, 1)
    for actual, expected in zip(outcome(ON_IMAGES[name], strided), outcome(ON_IMAGES[name], values), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_transposing_copies_at_every_edge_of_a_block(dtype):
    for rows, columns in [*np.ndindex(10, 18), (67, 131), (300, 501)]:
        values = np.arange(rows * columns, dtype=dtype).reshape(rows, columns)
        np.testing.assert_array_equal(from_numpy(values).t().contiguous().numpy(), values.T, strict=True)
