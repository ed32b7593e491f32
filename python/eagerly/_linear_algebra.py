"""`einsum`, `tensordot` and `lu`, whose arguments or results take more forms than a spec can give."""

from __future__ import annotations

from eagerly import _C_ops
from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def _subscript(item: object) -> str:
    if item is ...:
        return "..."
    if isinstance(item, int) and 0 <= item < len(_LETTERS):
        return _LETTERS[item]
    raise ValueError(f"einsum(): a subscript in a list must be ... or an int in the range [0, 52), got {item!r}")


def _from_sublists(args: Sequence[Any]) -> tuple[str, Sequence[Tensor]]:
    equation = ",".join("".join(map(_subscript, sublist)) for sublist in args[1::2])
    if len(args) % 2:
        equation += "->" + "".join(map(_subscript, args[-1]))
    return equation, args[:-1:2]


def einsum(*args: Any) -> Tensor:
    """Sums products of elements as the subscripts say.

    The call is `einsum("ij,jk->ik", a, b)`, `einsum("ij,jk->ik", [a, b])` or `einsum(a, [0, 1], b, [1, 2], [0, 2])`.
    Three or more operands are multiplied in an order that keeps the intermediate results small.
    """
    if len(args) < 2:
        raise ValueError("einsum(): give an equation and at least one operand, or operands and their subscript lists")
    operands: Sequence[Any]
    if isinstance(args[0], Tensor):
        equation, operands = _from_sublists(args)
    else:
        equation, operands = args[0], args[1:]
        if len(operands) == 1 and isinstance(operands[0], (list, tuple)):
            operands = operands[0]
    if len(operands) == 1:
        return _C_ops._einsum_of_one(operands[0], equation)
    return _C_ops.einsum(equation, operands)


def tensordot(a: Tensor, b: Tensor, dims: Any = 2, out: Tensor | None = None) -> Tensor:
    """Sums products over the last `dims` dimensions of `a` and the first of `b`, or over two lists of dimensions."""
    if isinstance(dims, Tensor):
        dims = int(dims) if dims.numel() == 1 else dims.tolist()
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(f"tensordot: dims must be from 0 to the lower rank, {min(a.ndim, b.ndim)}; got {dims}")
        dims = tuple(range(-dims, 0)), tuple(range(dims))
    if not isinstance(dims, (list, tuple)) or len(dims) != 2:
        raise RuntimeError(f"tensordot: dims must be an int or two lists of dimensions, got {dims!r}")
    return _C_ops.tensordot(a, b, dims[0], dims[1], out=out)


def lu(
    A: Tensor,
    pivot: bool = True,
    get_infos: bool = False,
    out: Sequence[Tensor] | None = None,
) -> tuple[Tensor, ...]:
    """The older form of `linalg.lu_factor_ex`, which returns `info` only if `get_infos`."""
    if out is not None and not get_infos:
        out = (*out, A.new_empty(0).int())
    results = _C_ops.lu_factor_ex(A, pivot=pivot, out=out)
    return results if get_infos else results[:2]
