"""The top-level functions that return no new tensor, and so are not ops."""

from __future__ import annotations

import sys

from eagerly import _C, _C_ops
from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeGuard


def _require_tensors(function: str, *values: object) -> None:
    for value in values:
        if not isinstance(value, Tensor):
            raise TypeError(f"{function}(): expected a Tensor, got {type(value).__name__}")


def is_tensor(obj: object, /) -> TypeGuard[Tensor]:
    return isinstance(obj, Tensor)


def is_floating_point(input: Tensor) -> bool:
    _require_tensors("is_floating_point", input)
    return input.is_floating_point()


def numel(input: Tensor) -> int:
    _require_tensors("numel", input)
    return input.numel()


def as_tensor(data: Any, dtype: _C.dtype | None = None, device: _C.device | str | None = None) -> Tensor:
    """A tensor that shares the memory and history of `data` where it can, and otherwise a copy."""
    if device is None:
        device = _C.chosen_default_device()
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(data, numpy.ndarray):
        try:
            data = _C.from_numpy(data)
        except ValueError:
            data = _C.tensor(data, device="cpu")
    if isinstance(data, Tensor):
        return data if device is None and dtype is None else data.to(device=device, dtype=dtype)
    return _C.tensor(data, dtype=dtype, device=device)


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape and elements."""
    _require_tensors("equal", input, other)
    return input.shape == other.shape and bool((input == other).all())


def allclose(input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> bool:
    """Whether `abs(input - other) <= atol + rtol * abs(other)` everywhere."""
    _require_tensors("allclose", input, other)
    if input.dtype is not other.dtype:
        raise RuntimeError(f"allclose: {input.dtype} did not match {other.dtype}")
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"allclose: rtol and atol must be at least zero, got {rtol} and {atol}")
    dtype = _C.promote_types(input.dtype, _C.float32) if input.is_floating_point() else _C.float64
    actual, expected = input.detach().to(dtype), other.detach().to(dtype)
    error = abs(actual - expected)
    close = (input == other) | (_C_ops.isfinite(error) & (error <= atol + rtol * abs(expected)))
    if equal_nan:
        close |= actual.isnan() & expected.isnan()
    return bool(close.all())
