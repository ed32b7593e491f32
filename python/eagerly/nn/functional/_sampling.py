"""Resizing images, and sampling them at the points of a grid."""

from __future__ import annotations

from eagerly import _C_ops
from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Sizes = int | Sequence[int] | None
    Factors = float | Sequence[float] | None

__all__ = ["affine_grid", "grid_sample", "interpolate", "upsample", "upsample_bilinear", "upsample_nearest"]

# For each mode: the op's name for it, the numbers of spatial dimensions that it takes, and whether it aligns corners.
_MODES = {
    "nearest": ("nearest", (1, 2, 3), False),
    "nearest-exact": ("nearest-exact", (1, 2, 3), False),
    "area": ("area", (1, 2, 3), False),
    "inter-area": ("inter-area", (2,), False),
    "linear": ("linear", (1,), True),
    "bilinear": ("linear", (2,), True),
    "trilinear": ("linear", (3,), True),
    "bicubic": ("cubic", (2,), True),
    "lanczos": ("lanczos", (2,), True),
}
_GRID_MODES = ("bilinear", "nearest", "bicubic")
_PADDING_MODES = ("zeros", "border", "reflection")


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, stacklevel=3)


def _one_for_each(name: str, given: object, axes: int) -> Sequence[Any]:
    if not isinstance(given, (tuple, list)):
        return (given,) * axes
    if len(given) != axes:
        raise ValueError(f"interpolate: the input has {axes} spatial dimensions, but {name} is {given}")
    return given


def interpolate(
    input: Tensor,
    size: Sizes = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes the dimensions after the batch and the channels, to `size` or by `scale_factor`."""
    axes = input.ndim - 2
    if mode not in _MODES:
        raise NotImplementedError(f"interpolate: the mode must be one of {', '.join(_MODES)}; got {mode!r}")
    method, ranks, aligns = _MODES[mode]
    if align_corners is not None and not aligns:
        raise ValueError(f"interpolate: align_corners cannot be set in the mode {mode!r}")
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: exactly one of size and scale_factor must be given")
    factors: Sequence[float] = ()
    if size is None:
        factors = _one_for_each("scale_factor", scale_factor, axes)
        sizes: Sequence[int] = [int(length * factors[axis]) for axis, length in enumerate(input.shape[2:])]
    elif recompute_scale_factor:
        raise ValueError("interpolate: recompute_scale_factor has no meaning with an explicit size")
    else:
        sizes = _one_for_each("size", size, axes)
    if antialias and not (aligns and axes == 2 and ranks == (2,)):
        raise ValueError("interpolate: antialias needs a 4-D input and the mode bilinear, bicubic or lanczos")
    if axes not in ranks:
        raise NotImplementedError(f"interpolate: the mode {mode!r} cannot take an input of the shape {input.shape}")
    if method == "lanczos" and (align_corners or not antialias):
        raise ValueError("interpolate: the mode 'lanczos' needs antialias=True and align_corners=False")
    if method == "area":
        return _C_ops._adaptive_avg_pool(input, axes, sizes)
    if recompute_scale_factor:
        factors = ()
    return _C_ops._interpolate(input, sizes, method, bool(align_corners), antialias, *factors)


def upsample(
    input: Tensor,
    size: Sizes = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """An older name for `interpolate`."""
    _warn("nn.functional.upsample is deprecated; use nn.functional.interpolate")
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(input: Tensor, size: Sizes = None, scale_factor: Factors = None) -> Tensor:
    """An older name for `interpolate` in the mode "nearest"."""
    _warn("nn.functional.upsample_nearest is deprecated; use nn.functional.interpolate")
    return interpolate(input, size, scale_factor)


def upsample_bilinear(input: Tensor, size: Sizes = None, scale_factor: Factors = None) -> Tensor:
    """An older name for `interpolate` in the mode "bilinear", with aligned corners."""
    _warn("nn.functional.upsample_bilinear is deprecated; use nn.functional.interpolate")
    return interpolate(input, size, scale_factor, "bilinear", True)


def grid_sample(
    input: Tensor, grid: Tensor, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = None
) -> Tensor:
    """Samples images at the points in `grid`, whose coordinates run from -1 to 1 and name the last dimension first."""
    for name, given, choices in (("mode", mode, _GRID_MODES), ("padding_mode", padding_mode, _PADDING_MODES)):
        if given not in choices:
            raise ValueError(f"grid_sample: {name} must be one of {', '.join(choices)}; got {given!r}")
    modes = _GRID_MODES.index(mode), _PADDING_MODES.index(padding_mode)
    return _C_ops.grid_sampler(input, grid, *modes, bool(align_corners))


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """The grid for `grid_sample` that applies each of the affine maps in `theta` to images of the shape `size`."""
    if len(size) not in (4, 5):
        raise NotImplementedError(f"affine_grid: the size must have 4 or 5 dimensions, got {size}")
    axes = len(size) - 2
    if not theta.is_floating_point() or theta.shape[1:] != (axes, axes + 1):
        raise ValueError(
            f"affine_grid: expected a batch of {axes} by {axes + 1} matrices of floats, "
            f"got {theta.dtype} of the shape {theta.shape}"
        )
    if min(size) <= 0:
        raise ValueError(f"affine_grid: the size must be positive, got {size}")
    return _C_ops.affine_grid_generator(theta, size, bool(align_corners))
