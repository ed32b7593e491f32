"""Test data as NumPy arrays, and the way from there to tensors of any dtype and layout and back."""

from dataclasses import dataclass

import numpy as np

import eagerly

DTYPES = {
    "bool": ("bool",),
    "int": ("uint8", "int8", "int16", "int32", "int64"),
    "float": ("float16", "bfloat16", "float32", "float64"),
}
CATEGORY = {dtype: category for category, dtypes in DTYPES.items() for dtype in dtypes}
DEFAULT_DTYPE = {"bool": "bool", "int": "int64", "float": "float32"}
EPSILON = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "float64": 2.0**-52}
LAYOUTS = ("contiguous", "offset", "gaps", "padded_rows", "permuted")
FILLER = 101  # surrounds a strided tensor's elements, and spoils any result that reads it

_NAMES = {getattr(eagerly, name): name for name in CATEGORY}


def dtype_name(dtype):
    return _NAMES[dtype]


def category_of(values):
    return {"b": "bool", "i": "int", "u": "int", "f": "float"}[np.asarray(values).dtype.kind]


def rounded(values, dtype):
    """The values as `dtype` would hold them. Floats come back as float64, since NumPy has no bfloat16."""
    values = np.asarray(values)
    with np.errstate(all="ignore"):
        if dtype == "bfloat16":
            mantissa, exponent = np.frexp(values.astype(np.float32).astype(np.float64))
            values = np.ldexp(np.round(mantissa * 256) / 256, exponent)
            return np.asarray(values).astype(np.float32).astype(np.float64)
        return values.astype(dtype).astype(np.float64 if CATEGORY[dtype] == "float" else dtype)


def to_tensor(values, dtype):
    storable = np.array(values, np.float32 if dtype == "bfloat16" else dtype, order="C")
    return eagerly.from_numpy(storable).to(getattr(eagerly, dtype))


def to_numpy(tensor):
    """A copy of the elements."""
    tensor = tensor.detach()
    return (tensor.to(eagerly.float32) if tensor.dtype is eagerly.bfloat16 else tensor).numpy().copy()


@dataclass(frozen=True, eq=False)
class Array:
    values: np.ndarray
    dtype: str
    differentiable: bool = False

    def tensor(self, layout="contiguous"):
        return self.tensor_and_buffer(layout)[0]

    def tensor_and_buffer(self, layout):
        """A tensor in the given layout, and a contiguous one that covers all of its storage."""
        shape = self.values.shape
        if layout == "contiguous":
            tensor = to_tensor(self.values, self.dtype)
            return tensor, tensor
        if layout == "permuted":
            buffer = to_tensor(self.values.T, self.dtype)
            return buffer.permute(tuple(reversed(range(len(shape))))).detach(), buffer
        if layout == "offset" or not shape:
            outer, window = (2, *shape), (1, ...)
        elif layout == "gaps":
            outer, window = [2 * n + 1 for n in shape], tuple(slice(1, None, 2) for _ in shape)
        else:
            outer, window = (*shape[:-1], shape[-1] + 3), (..., slice(1, -2))
        padded = np.full(outer, FILLER, self.values.dtype)
        padded[window] = self.values
        buffer = to_tensor(padded, self.dtype)
        return buffer[window].detach(), buffer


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
