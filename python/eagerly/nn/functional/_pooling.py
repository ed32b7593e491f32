"""The pooling functions whose results or sizes depend on their arguments in ways that specs cannot express."""

from __future__ import annotations

from eagerly import _C_ops
from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    Sizes = int | Sequence[int]
    OptionalSizes = int | Sequence[int | None]

__all__ = [
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]


def _adaptive_sizes(input: Tensor, output_size: OptionalSizes, axes: int) -> Sequence[int]:
    """None keeps the input's size."""
    if not isinstance(output_size, (tuple, list)):
        return (output_size,) * axes  # type: ignore[return-value]
    if input.ndim <= len(output_size):
        raise ValueError(f"Input dimension should be at least {len(output_size) + 1}, got the shape {input.shape}")
    return [input.shape[axis] if size is None else size for axis, size in enumerate(output_size, -len(output_size))]


def _power_pool(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None, ceil_mode: bool, axes: int
) -> Tensor:
    if norm_type == 0:
        raise ValueError(f"lp_pool{axes}d: norm_type must be a non-zero value")
    if abs(norm_type) == 1e999:
        sign = 1 if norm_type > 0 else -1
        maximum: Callable[..., Tensor] = getattr(_C_ops, f"max_pool{axes}d")
        return sign * maximum(sign * input.abs(), kernel_size, stride, 0, 1, ceil_mode)
    average: Callable[..., Tensor] = getattr(_C_ops, f"avg_pool{axes}d")
    means = average(input**norm_type, kernel_size, stride, 0, ceil_mode)
    taps = 1
    for size in _per_axis(kernel_size, axes):
        taps *= size
    # At zero the root's slope is infinite, and this makes the gradient zero.
    return (means.masked_fill(means == 0, 0) * taps) ** (1 / norm_type)


def _per_axis(sizes: Sizes, axes: int) -> tuple[int, ...]:
    items: Any = tuple(sizes) if isinstance(sizes, (tuple, list)) else (sizes,)
    if len(items) not in (1, axes):
        raise ValueError(f"expected one size or {axes} of them, got {sizes}")
    return tuple(items * (axes // len(items)))


def _unpool(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    output_size: Sequence[int] | None,
    axes: int,
) -> Tensor:
    kernel, pads = _per_axis(kernel_size, axes), _per_axis(padding, axes)
    strides = kernel if stride is None else _per_axis(stride, axes)
    if min(strides) <= 0:
        raise RuntimeError(f"max_unpool{axes}d: strides should be greater than zero, got {strides}")
    least = [(input.shape[a] - 1) * strides[a] + kernel[a] - 2 * pads[a] for a in range(-axes, 0)]
    if output_size is None:
        return _C_ops._max_unpool(input, indices, least)
    if len(output_size) not in (axes, axes + 2):
        raise ValueError(f"max_unpool{axes}d: output_size must have {axes} or {axes + 2} items, got {output_size}")
    sizes = output_size[-axes:]
    if any(abs(size - usual) >= step for size, usual, step in zip(sizes, least, strides, strict=True)):
        raise ValueError(f"max_unpool{axes}d: output_size {sizes} must be less than a stride from {least}")
    return _C_ops._max_unpool(input, indices, sizes)


def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest element of each window, and with `return_indices` also its position in the flattened channel."""
    if return_indices:
        return tuple(_C_ops.max_pool1d_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode))
    return _C_ops.max_pool1d(input, kernel_size, stride, padding, dilation, ceil_mode)


def adaptive_max_pool1d(input: Tensor, output_size: OptionalSizes, return_indices: bool = False) -> Any:
    """The maxima of `output_size` windows that cover the input, and with `return_indices` also their positions."""
    results = _C_ops._adaptive_max_pool(input, 1, _adaptive_sizes(input, output_size, 1))
    return tuple(results) if return_indices else results[0]


def lp_pool1d(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
) -> Tensor:
    """The root of each window's sum of powers."""
    return _power_pool(input, norm_type, kernel_size, stride, ceil_mode, 1)


def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest element of each window, and with `return_indices` also its position in the flattened channel."""
    if return_indices:
        return tuple(_C_ops.max_pool2d_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode))
    return _C_ops.max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode)


def adaptive_max_pool2d(input: Tensor, output_size: OptionalSizes, return_indices: bool = False) -> Any:
    """The maxima of `output_size` windows that cover the input, and with `return_indices` also their positions."""
    results = _C_ops._adaptive_max_pool(input, 2, _adaptive_sizes(input, output_size, 2))
    return tuple(results) if return_indices else results[0]


def lp_pool2d(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
) -> Tensor:
    """The root of each window's sum of powers."""
    return _power_pool(input, norm_type, kernel_size, stride, ceil_mode, 2)


def adaptive_avg_pool2d(input: Tensor, output_size: OptionalSizes) -> Tensor:
    """The means of `output_size` windows that cover the input. None keeps a size."""
    return _C_ops._adaptive_avg_pool(input, 2, _adaptive_sizes(input, output_size, 2))


def max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest element of each window, and with `return_indices` also its position in the flattened channel."""
    if return_indices:
        return tuple(_C_ops.max_pool3d_with_indices(input, kernel_size, stride, padding, dilation, ceil_mode))
    return _C_ops.max_pool3d(input, kernel_size, stride, padding, dilation, ceil_mode)


def adaptive_max_pool3d(input: Tensor, output_size: OptionalSizes, return_indices: bool = False) -> Any:
    """The maxima of `output_size` windows that cover the input, and with `return_indices` also their positions."""
    results = _C_ops._adaptive_max_pool(input, 3, _adaptive_sizes(input, output_size, 3))
    return tuple(results) if return_indices else results[0]


def lp_pool3d(
    input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
) -> Tensor:
    """The root of each window's sum of powers."""
    return _power_pool(input, norm_type, kernel_size, stride, ceil_mode, 3)


def adaptive_avg_pool3d(input: Tensor, output_size: OptionalSizes) -> Tensor:
    """The means of `output_size` windows that cover the input. None keeps a size."""
    return _C_ops._adaptive_avg_pool(input, 3, _adaptive_sizes(input, output_size, 3))


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Zeros of the size before pooling, with each maximum back at its position."""
    return _unpool(input, indices, kernel_size, stride, padding, output_size, 1)


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Zeros of the size before pooling, with each maximum back at its position."""
    return _unpool(input, indices, kernel_size, stride, padding, output_size, 2)


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Zeros of the size before pooling, with each maximum back at its position."""
    return _unpool(input, indices, kernel_size, stride, padding, output_size, 3)
