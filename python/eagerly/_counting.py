"""The functions whose arguments decide how many tensors they return."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Size, Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


def _chosen(results: Sequence[Tensor], return_inverse: bool, return_counts: bool) -> Any:
    chosen = tuple(
        result for result, wanted in zip(results, (True, return_inverse, return_counts), strict=True) if wanted
    )
    return chosen if len(chosen) > 1 else chosen[0]


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, or slices along `dim`, which are always sorted.

    On request they are followed by which of them each one is, and by how often each occurs.
    """
    return _chosen(_C_ops._unique(input, dim, False), return_inverse, return_counts)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """Like `unique`, but merges only neighbours, and keeps their order."""
    return _chosen(_C_ops._unique(input, dim, True), return_inverse, return_counts)


def nonzero(input: Tensor, *, out: Tensor | None = None, as_tuple: bool = False) -> Any:
    """A row with the coordinates of each non-zero element or, with `as_tuple`, a vector for each dimension."""
    if as_tuple and out is not None:
        raise TypeError("nonzero: as_tuple=True takes no out")
    return _C_ops.nonzero_coordinates(input) if as_tuple else _C_ops.argwhere(input, out=out)


def unravel_index(indices: Tensor, shape: int | Sequence[int]) -> tuple[Tensor, ...]:
    """The coordinates, in a tensor of `shape`, of places in its flattened form."""
    sizes = Size((shape,) if isinstance(shape, int) else shape)
    if not isinstance(indices, Tensor) or indices.is_floating_point() or indices.dtype is _C.bool:
        raise TypeError("unravel_index: the indices must be a tensor of integers")
    if any(size < 0 for size in sizes):
        raise ValueError(f"unravel_index: the shape {tuple(sizes)} has a negative size")
    return tuple(indices.long() // Size(sizes[dim + 1 :]).numel() % size for dim, size in enumerate(sizes))


for _method in (unique, unique_consecutive, nonzero):
    setattr(Tensor, _method.__name__, _method)
