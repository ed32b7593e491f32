"""A device whose memory and kernels are NumPy's. Check it with: eagerly backend check numpy --load THIS_FILE"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import eagerly
from eagerly.backend import TensorView

Array = NDArray[Any]
NAMES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64")
DTYPES = {getattr(eagerly, name): np.dtype(name) for name in NAMES}


def as_array(view: TensorView) -> Array:
    dtype = DTYPES[view.dtype]
    strides = [stride * dtype.itemsize for stride in view.strides]
    return np.ndarray(view.shape, dtype, view.memory, view.offset * dtype.itemsize if all(view.shape) else 0, strides)


def kernel(function: Callable[..., Any], mutates: bool = False) -> Callable[..., Any]:
    """Makes a kernel of a function that takes arrays and returns the result."""

    def run(*values: Any) -> Any:
        if any(isinstance(value, TensorView) and value.dtype not in DTYPES for value in values):
            return NotImplemented  # a conversion from a 16-bit float, which the CPU then makes
        arrays = [as_array(value) if isinstance(value, TensorView) else value for value in values]
        result = arrays[0] if mutates else arrays.pop()
        with np.errstate(all="ignore"):
            result[...] = np.reshape(function(*arrays), result.shape)
        return None

    return run


def divisor(b: Array) -> Array:
    if b.dtype.kind != "f" and not b.all():
        raise ZeroDivisionError("integer division by zero")
    return b


def power(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return np.where((b == 0.5) & (np.isinf(a) | (a == 0)), np.abs(a), a) ** b  # NumPy would take the square root
    return np.where(b < 0, np.where(np.abs(a) == 1, a ** (b & 1), 0), a ** np.maximum(b, 0))


def places(dim: int, index: Array) -> tuple[Array, ...]:
    if (index < 0).any():
        raise IndexError(f"index {index.min()} is out of bounds")  # NumPy checks the other end
    grid: list[Any] = list(np.indices(np.atleast_1d(index).shape))
    return (*grid[:dim], np.atleast_1d(index), *grid[dim + 1 :])


def scatter_add(input: Array, dim: int, index: Array, src: Array) -> Array:
    result = np.array(input, ndmin=1)
    if index.size:
        np.add.at(result, places(dim, index), np.atleast_1d(src)[tuple(map(slice, np.atleast_1d(index).shape))])
    return result


def argsort(input: Array, dim: int, descending: bool) -> Array:
    order = np.argsort(np.flip(np.atleast_1d(input), dim) if descending else np.atleast_1d(input), dim, kind="stable")
    return np.asarray(order.shape[dim] - 1 - np.flip(order, dim)) if descending else order


def philox(size: tuple[int, ...], seed: int, offset: int, device: int) -> Array:
    counter = np.arange((math.prod(size) + 3) // 4, dtype=np.uint64) + np.uint64(offset % 2**64)
    low, bits = np.uint64(2**32 - 1), np.uint64(32)
    a, b, c, d = counter & low, counter >> bits, counter ^ counter, counter ^ counter
    for turn in range(10):
        even, odd = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        keys = [np.uint64((key + turn * step) % 2**32) for key, step in ((seed, 0x9E3779B9), (seed >> 32, 0xBB67AE85))]
        a, b, c, d = odd >> bits ^ b ^ keys[0], odd & low, even >> bits ^ d ^ keys[1], even & low
    return np.stack([a, b, c, d], 1).ravel()[: math.prod(size)]


SAME_NAMES = ("exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tanh", "where", "bitwise_and", "bitwise_xor")
FUNCTIONS: dict[str, Callable[..., Any]] = {name: getattr(np, name) for name in SAME_NAMES}
FUNCTIONS |= {"mul": np.multiply, "div": np.divide, "eq": np.equal, "lt": np.less, "atan2": np.arctan2}
FUNCTIONS |= {"bmm": np.matmul, "pow": power, "_scatter_add": scatter_add, "_argsort": argsort, "_philox": philox}
# lgamma is left to the CPU.
FUNCTIONS |= {
    "add": lambda a, b, alpha: a + b * np.array(alpha).astype(b.dtype),
    "floor": lambda a: np.floor(a) if a.dtype.kind == "f" else a,
    "floor_divide": lambda a, b: a // divisor(b),
    "remainder": lambda a, b: a % divisor(b),
    "erf": np.vectorize(math.erf, otypes=[float]),
    "sum": lambda a, dims, keepdim, dtype: a.sum(dims, dtype=float if a.dtype.kind == "f" else a.dtype),
    "amax": lambda a, dims, keepdim: a.max(dims),
    "argmax": lambda a, dim, keepdim: a.argmax(dim),
    "_gather": lambda a, dim, index: np.atleast_1d(a)[places(dim, index)],
    "_sequence": lambda count, start, step, dtype, device: start + step * np.arange(count),
}


class NumpyDevice:
    def __init__(self) -> None:
        self.dtypes = list(DTYPES)
        self.kernels = {name: kernel(function) for name, function in FUNCTIONS.items()}
        self.kernels["copy_"] = self.kernels["fill_"] = kernel(lambda a, b: np.broadcast_to(b, a.shape), mutates=True)

    def allocate(self, index: int, nbytes: int) -> Array:
        return np.empty(nbytes, np.uint8)

    def write(self, memory: Array, offset: int, data: bytes) -> None:
        memory[offset : offset + len(data)] = np.frombuffer(data, np.uint8)

    def read(self, memory: Array, offset: int, nbytes: int) -> Array:
        return memory[offset : offset + nbytes]


eagerly.backend.register("numpy", NumpyDevice())
