"""Max pooling whose stride need not be whole: each channel rounds the windows' positions in its own random way."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly.nn.functional._pooling import _per_axis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from eagerly._C import Tensor
    from eagerly.nn.functional._pooling import Sizes

__all__ = ["fractional_max_pool2d", "fractional_max_pool3d"]


def _window_starts(samples: Tensor, last: int, count: int) -> Tensor:
    """For each sample in [0, 1), `count` positions that end at `last`."""
    step = samples.new_full((), last) / max(count - 1, 1)
    steps = _C_ops.arange(count, dtype=samples.dtype, device=samples.device)
    starts = ((samples.unsqueeze(-1) + steps) * step).long()
    starts = starts - starts[..., :1]
    starts[..., -1] = last
    return starts


def _fractional_max_pool(
    input: Tensor, kernel_size: Sizes, output_size: Sizes | None, ratio: Any, samples: Tensor | None, axes: int
) -> tuple[Tensor, Tensor]:
    name = f"fractional_max_pool{axes}d"
    if output_size is None and ratio is None:
        raise ValueError(f"{name}: output_size or output_ratio must be given")
    # Every window that could be picked.
    maxima, indices = getattr(_C_ops, f"max_pool{axes}d_with_indices")(input, kernel_size, 1)
    channels, choices = maxima.shape[:-axes], maxima.shape[-axes:]
    if output_size is None:
        output_size = [int(n * part) for n, part in zip(input.shape[-axes:], _per_axis(ratio, axes), strict=True)]
    counts = _per_axis(output_size, axes)
    if not all(0 < count <= most for count, most in zip(counts, choices, strict=True)):
        raise RuntimeError(f"{name}: the output's sizes must be from 1 to {tuple(choices)} here, got {counts}")
    expected = (1, *channels, axes)[-3:]
    if samples is None:
        samples = _C_ops.rand(expected, dtype=_C.promote_types(input.dtype, _C.float32), device=input.device)
    elif samples.shape != expected:
        raise RuntimeError(f"{name}: _random_samples must have the shape {expected}, got {tuple(samples.shape)}")
    per_axis = samples.reshape(*channels, axes).unbind(-1)
    picks = indices.new_zeros((*channels, 1))
    # PyTorch lists the samples of an image width first, but those of a volume depth first.
    for sample, count, most in zip(per_axis[::-1] if axes == 2 else per_axis, counts, choices, strict=True):
        picks = (picks.unsqueeze(-1) * most + _window_starts(sample, most - 1, count).unsqueeze(-2)).flatten(-2)
    maxima, indices = (x.flatten(-axes).gather(-1, picks).unflatten(-1, counts) for x in (maxima, indices))
    return maxima, indices


def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """The maxima of `output_size` windows at random strides, and with `return_indices` also their positions."""
    results = _fractional_max_pool(input, kernel_size, output_size, output_ratio, _random_samples, 2)
    return results if return_indices else results[0]


def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """`fractional_max_pool2d` for volumes."""
    results = _fractional_max_pool(input, kernel_size, output_size, output_ratio, _random_samples, 3)
    return results if return_indices else results[0]
