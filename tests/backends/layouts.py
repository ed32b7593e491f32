"""Arrays in the layouts that take different paths through the CPU kernels."""

import numpy as np

import eagerly

INTEGERS = [np.uint8, np.int8, np.int16, np.int32, np.int64]
FLOATS = [np.float16, np.float32, np.float64]
DTYPES = [np.bool_, *INTEGERS, *FLOATS]


def small_integers(shape, dtype, seed=0):
    """Values whose sums and products are exact in floating point, so that results can be compared for equality."""
    low = 0 if dtype in (np.bool_, np.uint8) else -3
    return np.random.default_rng(seed).integers(low, 2 if dtype is np.bool_ else 4, shape).astype(dtype)


def layouts(array):
    """The same values: contiguous, with the dimensions reversed in memory, with gaps, and with padded rows."""
    yield eagerly.from_numpy(array.copy())
    yield eagerly.from_numpy(array.copy(order="F"))
    for step, padding in ((2, 0), (1, 3)):
        length = array.shape[-1] * step
        view = np.ones((*array.shape[:-1], length + padding), array.dtype)[..., :length:step]
        view[...] = array
        yield eagerly.from_numpy(view)


def assert_identical(tensor, expected):
    """The dtype, the shape and the values agree, as do the signs of zeros. Every NaN counts as the same."""
    actual = tensor.numpy()
    np.testing.assert_array_equal(actual, expected, strict=True)
    if actual.dtype.kind == "f":
        np.testing.assert_array_equal(np.signbit(actual) & (actual == 0), np.signbit(expected) & (expected == 0))
