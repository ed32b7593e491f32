"""Shape functions whose results are views of several arguments, or whose signatures are irregular."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Size, Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


def _listed(function: str, tensors: tuple[Any, ...]) -> Sequence[Tensor]:
    listed = tensors[0] if len(tensors) == 1 and isinstance(tensors[0], (list, tuple)) else tensors
    for item in listed:
        if not isinstance(item, Tensor):
            raise TypeError(f"{function}(): expected Tensors, got {type(item).__name__}")
    return listed


def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """The shape that tensors of the given shapes broadcast to."""
    common: list[int] = []
    for shape in shapes:
        sizes = Size((shape,) if isinstance(shape, int) else shape)
        common[:0] = [1] * (len(sizes) - len(common))
        for dim, size in enumerate(sizes, len(common) - len(sizes)):
            if size < 0 or (size != common[dim] and 1 not in (size, common[dim])):
                raise RuntimeError(f"broadcast_shapes: the shapes {shapes} cannot be broadcast to a single shape")
            if size != 1:
                common[dim] = size
    return Size(common)


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Views of the tensors, all of one shape."""
    shape = broadcast_shapes(*(tensor.shape for tensor in _listed("broadcast_tensors", (tensors,))))
    return tuple(tensor.expand(shape) for tensor in tensors)


def meshgrid(*tensors: Tensor | Sequence[Tensor], indexing: str | None = None) -> tuple[Tensor, ...]:
    """A grid for each vector, which varies along one dimension. With "xy" indexing the first two are swapped."""
    vectors = _listed("meshgrid", tensors)
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f'meshgrid: indexing must be "ij" or "xy", got {indexing!r}')
    if not vectors or any(vector.ndim > 1 for vector in vectors):
        raise RuntimeError(f"meshgrid: expects one or more vectors, got the shapes {[v.shape for v in vectors]}")
    if len({(vector.dtype, vector.device) for vector in vectors}) > 1:
        raise RuntimeError("meshgrid: expects all tensors to have the same dtype and device")
    shape = [vector.numel() for vector in vectors]
    grids = [vector.view(-1, *[1] * (len(shape) - 1 - dim)).expand(shape) for dim, vector in enumerate(vectors)]
    return tuple(grid.transpose(0, 1) if indexing == "xy" and len(shape) > 1 else grid for grid in grids)


def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """A row for each way to choose `r` elements of a vector, in the order of `itertools`."""
    import itertools

    if _listed("combinations", ((input,),))[0].ndim != 1 or r < 0:
        raise RuntimeError(f"combinations: expects a vector and r >= 0, got the shape {input.shape} and {r}")
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    places = _C.tensor(list(choose(range(len(input)), r)), dtype=_C.int64, device=input.device)
    return input[places.view(-1, r)] if r else input.new_empty(0)


def _each(function: str, tensors: tuple[Any, ...], widen: Callable[[Tensor], Tensor]) -> Any:
    widened = tuple(map(widen, _listed(function, tensors)))
    return widened[0] if len(tensors) == 1 and isinstance(tensors[0], Tensor) else widened


def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    return _each("atleast_1d", tensors, lambda x: x if x.ndim >= 1 else x.view(1))


def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Vectors become rows."""
    return _each("atleast_2d", tensors, lambda x: x if x.ndim >= 2 else x.view(1, x.numel()))


def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Vectors become rows, and matrices gain a last dimension."""
    return _each("atleast_3d", tensors, lambda x: x if x.ndim >= 3 else atleast_2d(x).unsqueeze(2))


def _split_evenly(function: str, input: Tensor, cuts: Any, dim: int, least_rank: int) -> tuple[Tensor, ...]:
    _listed(function, ((input,),))
    if input.ndim < least_rank:
        raise RuntimeError(f"{function}: needs at least {least_rank} dimensions, got the shape {input.shape}")
    dim = min(dim, input.ndim - 1)
    if isinstance(cuts, (list, tuple)):
        return _C_ops.tensor_split_indices(input, cuts, dim)
    if isinstance(cuts, int) and (cuts == 0 or input.shape[dim] % cuts != 0):
        raise RuntimeError(f"{function}: the size {input.shape[dim]} of dimension {dim} is not divisible by {cuts}")
    return _C_ops.tensor_split(input, cuts, dim)


def hsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    """`tensor_split` along the columns, into equal parts if given their number."""
    return _split_evenly("hsplit", input, indices_or_sections, 1, least_rank=1)


def vsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    """Like `hsplit`, along dimension 0."""
    return _split_evenly("vsplit", input, indices_or_sections, 0, least_rank=2)


def dsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    """Like `hsplit`, along dimension 2."""
    return _split_evenly("dsplit", input, indices_or_sections, 2, least_rank=3)


for _method in (hsplit, vsplit, dsplit):
    setattr(Tensor, _method.__name__, _method)
