"""`gradient`, the derivative of sampled values."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


def _slopes(values: Tensor, spacing: float | Tensor, edge_order: int) -> Tensor:
    """Along the last dimension: the slope at each point of the parabola through it and its nearest two."""
    count = values.shape[-1]
    if count <= edge_order:
        raise RuntimeError(f"gradient: each dimension needs at least {edge_order + 1} elements, got {count}")
    if isinstance(spacing, Tensor) and spacing.ndim > 0:
        if spacing.shape != (count,):
            raise RuntimeError(f"gradient: expected {count} coordinates, got the shape {spacing.shape}")
        steps = spacing.diff()
    else:
        steps = (values.new_ones(()) * spacing).expand(count - 1)
    chords = values.diff() / steps
    bend = chords.diff() / (steps[:-1] + steps[1:])
    first, last = chords[..., :1], chords[..., -1:]
    if edge_order == 2:
        first, last = first - bend[..., :1] * steps[0], last + bend[..., -1:] * steps[-1]
    return _C_ops.cat([first, chords[..., :-1] + bend * steps[:-1], last], -1)


def gradient(
    input: Tensor,
    *,
    spacing: float | Sequence[float | Tensor] | None = None,
    dim: int | Sequence[int] | None = None,
    edge_order: int = 1,
) -> tuple[Tensor, ...]:
    """The derivative along each of `dim`, by central differences, and one-sided ones of `edge_order` at the ends.

    `spacing` is one step for all dimensions, or for each a step or a vector of coordinates.
    """
    dims = range(input.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    spacings: Sequence[Any] = (
        spacing if isinstance(spacing, (list, tuple)) else [1 if spacing is None else spacing] * len(dims)
    )
    lines = [input.movedim(each, -1) for each in dims]
    if len(spacings) != len(dims) or len({each % input.ndim for each in dims}) != len(dims):
        raise RuntimeError(f"gradient: expected distinct dimensions with one spacing each, got {dims} and {spacing}")
    if edge_order not in (1, 2) or not input.dtype.is_signed:
        raise RuntimeError(
            f"gradient: takes signed values and an edge_order of 1 or 2, got {input.dtype}, {edge_order}"
        )
    dtype = (input[..., :0] * 1.0).dtype
    wide = dtype if dtype.itemsize >= 4 else _C.float32
    slopes = [_slopes(line.to(wide), step, edge_order) for line, step in zip(lines, spacings, strict=True)]
    return tuple(slope.to(dtype).movedim(-1, each) for slope, each in zip(slopes, dims, strict=True))
