"""Sample data as NumPy arrays, and the way from there to tensors of any dtype and layout and back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import eagerly
from eagerly import Tensor

DTYPES: dict[str, tuple[str, ...]] = {
    "bool": ("bool",),
    "int": ("uint8", "int8", "int16", "int32", "int64"),
    "float": ("float16", "bfloat16", "float32", "float64"),
}
CATEGORY = {dtype: category for category, dtypes in DTYPES.items() for dtype in dtypes}
EPSILON = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "float64": 2.0**-52}
LAYOUTS = ("contiguous", "offset", "gaps", "padded_rows", "permuted")
FILLER = 101  # surrounds a strided tensor's elements, and spoils any result that reads it

_NAMES = {getattr(eagerly, name): name for name in CATEGORY}


def dtype_name(dtype: eagerly.dtype) -> str:
    return _NAMES[dtype]


def rounded(values: ArrayLike, dtype: str) -> NDArray[Any]:
    """The values as `dtype` would hold them. Floats come back as float64, since NumPy has no bfloat16."""
    array = np.asarray(values)
    with np.errstate(all="ignore"):
        if dtype == "bfloat16":
            mantissa, exponent = np.frexp(array.astype(np.float32).astype(np.float64))
            array = np.ldexp(np.round(mantissa * 256) / 256, exponent)
            return np.asarray(array).astype(np.float32).astype(np.float64)
        return array.astype(dtype).astype(np.float64 if CATEGORY[dtype] == "float" else dtype)


def to_tensor(values: ArrayLike, dtype: str) -> Tensor:
    storable = np.array(values, np.float32 if dtype == "bfloat16" else dtype, order="C")
    return eagerly.from_numpy(storable).to(getattr(eagerly, dtype))


def to_numpy(tensor: Tensor) -> NDArray[Any]:
    """A copy of the elements."""
    tensor = tensor.detach().cpu()
    return (tensor.to(eagerly.float32) if tensor.dtype is eagerly.bfloat16 else tensor).numpy().copy()


@dataclass(frozen=True, eq=False)
class Array:
    values: NDArray[Any]
    dtype: str
    differentiable: bool = False

    def tensor(self, layout: str = "contiguous", device: str = "cpu") -> Tensor:
        return self.tensor_and_buffer(layout, device)[0]

    def tensor_and_buffer(self, layout: str, device: str = "cpu") -> tuple[Tensor, Tensor]:
        """A tensor in the given layout, and a contiguous one that covers all of its storage."""
        shape = self.values.shape
        if layout == "contiguous":
            tensor = to_tensor(self.values, self.dtype).to(device)
            return tensor, tensor
        if layout == "permuted":
            buffer = to_tensor(self.values.T, self.dtype).to(device)
            return buffer.permute(tuple(reversed(range(len(shape))))).detach(), buffer
        window: tuple[Any, ...]
        if layout == "offset" or not shape:
            outer, window = (2, *shape), (1, ...)
        elif layout == "gaps":
            outer, window = tuple(2 * n + 1 for n in shape), tuple(slice(1, None, 2) for _ in shape)
        else:
            outer, window = (*shape[:-1], shape[-1] + 3), (..., slice(1, -2))
        padded = np.full(outer, FILLER, self.values.dtype)
        padded[window] = self.values
        buffer = to_tensor(padded, self.dtype).to(device)
        return buffer[window].detach(), buffer
