"""Test data as NumPy arrays and tensors, and assertions on them."""

import numpy as np

from eagerly._samples.arrays import (
    CATEGORY,
    DTYPES,
    EPSILON,
    FILLER,
    LAYOUTS,
    Array,
    dtype_name,
    rounded,
    to_numpy,
    to_tensor,
)

__all__ = [
    "CATEGORY",
    "DTYPES",
    "EPSILON",
    "FILLER",
    "LAYOUTS",
    "Array",
    "dtype_name",
    "rounded",
    "to_numpy",
    "to_tensor",
]

DEFAULT_DTYPE = {"bool": "bool", "int": "int64", "float": "float32"}


def category_of(values):
    return {"b": "bool", "i": "int", "u": "int", "f": "float"}[np.asarray(values).dtype.kind]


def assert_close(actual, expected, rtol=0.0, atol=0.0):
    """Like NumPy's `assert_allclose`, which is too slow to call on every success, but it does not broadcast."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    if (actual == expected).all():
        return
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected)
    with np.errstate(invalid="ignore"):
        if not (np.abs(actual - expected) < atol + rtol * np.abs(expected)).all():
            np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def assert_holds(tensor, expected, rtol=0.0, atol=0.0):
    """Checks a tensor's dtype, shape and values against an `Array`."""
    assert dtype_name(tensor.dtype) == expected.dtype, f"dtype {tensor.dtype}, expected {expected.dtype}"
    assert_close(to_numpy(tensor), expected.values, rtol, atol)


def assert_same(tensor, other, rtol=0.0, atol=0.0):
    assert_holds(tensor, Array(to_numpy(other), dtype_name(other.dtype)), rtol, atol)
