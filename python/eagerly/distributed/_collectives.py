"""Collectives over tensors. On a rank that is not in the group, they do nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import eagerly
from eagerly import Tensor, _C_ops
from eagerly.distributed._groups import member_of, peer_in
from eagerly.distributed._process_group import ProcessGroup, ReduceOp, Work

Group = ProcessGroup | None


def _checked(op: ReduceOp) -> ReduceOp:
    if not isinstance(op, ReduceOp):
        raise TypeError(f"op must be a ReduceOp, got {op!r}")
    return op


def _concluded(async_op: bool, finish: Callable[[], object] | None) -> Work | None:
    if async_op:
        return Work(finish)
    if finish is not None:
        finish()
    return None


def _sizes(name: str, tensors: Sequence[Tensor] | None, group: ProcessGroup, like: Tensor | None = None) -> list[int]:
    """Checks a list that has a tensor for each member, and counts their elements."""
    if not isinstance(tensors, list | tuple) or len(tensors) != group.size():
        found = f"{len(tensors)}" if isinstance(tensors, list | tuple) else type(tensors).__name__
        raise ValueError(f"{name} must be a list of {group.size()} tensors, one for each rank; got {found}")
    if not all(isinstance(tensor, Tensor) for tensor in (*tensors, tensors[0] if like is None else like)):
        raise TypeError(f"{name} and the argument beside it must hold only tensors")
    dtype = (tensors[0] if like is None else like).dtype
    if any(tensor.dtype != dtype for tensor in tensors):
        raise ValueError(f"{name} must hold {dtype} tensors, got {[tensor.dtype for tensor in tensors]}")
    return [tensor.numel() for tensor in tensors]


def _joined(tensors: Sequence[Tensor]) -> Tensor:
    return eagerly.cat([tensor.detach().reshape(-1) for tensor in tensors])


def _distributing(flat: Tensor, tensors: Sequence[Tensor]) -> Callable[[], None]:
    targets = [tensor.detach() for tensor in tensors]

    def finish() -> None:
        for target, part in zip(targets, flat.split([target.numel() for target in targets]), strict=True):
            target.copy_(part.view(target.shape))

    return finish


def _only(group: ProcessGroup, rank: int, size: int) -> list[int]:
    return [size if member == rank else 0 for member in range(group.size())]


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Group = None, async_op: bool = False) -> Work | None:
    found = member_of(group)
    return None if found is None else found._all_reduce(tensor, _checked(op), label="", async_op=async_op)


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: Group = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """Only the tensor of `dst` changes. It costs as much as `all_reduce`."""
    if (found := member_of(group)) is None:
        return None
    root = peer_in(found, dst, group_dst)
    own = tensor if root == found._rank else _joined([tensor])
    return found._all_reduce(own, _checked(op), label=f"reduce to rank {found._ranks[root]}", async_op=async_op)


def broadcast(
    tensor: Tensor, src: int | None = None, group: Group = None, async_op: bool = False, group_src: int | None = None
) -> Work | None:
    found = member_of(group)
    return (
        None if found is None else found._broadcast(tensor, peer_in(found, src, group_src), label="", async_op=async_op)
    )


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Group = None, async_op: bool = False
) -> Work | None:
    found = member_of(group)
    return None if found is None else found._all_gather(output_tensor, input_tensor, label="", async_op=async_op)


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Group = None, async_op: bool = False) -> Work | None:
    """The ranks' tensors must have equally many elements."""
    if (found := member_of(group)) is None:
        return None
    sizes = _sizes("all_gather: tensor_list", tensor_list, found, tensor)
    if set(sizes) != {tensor.numel()}:
        raise ValueError(f"all_gather: each tensor in tensor_list must have {tensor.numel()} elements, got {sizes}")
    flat = tensor.new_empty(sum(sizes))
    _C_ops._all_gather_(flat, tensor, found._id, "", async_op)
    return _concluded(async_op, _distributing(flat, tensor_list))


def reduce_scatter_tensor(
    output: Tensor, input: Tensor, op: ReduceOp = ReduceOp.SUM, group: Group = None, async_op: bool = False
) -> Work | None:
    found = member_of(group)
    return None if found is None else found._reduce_scatter(output, input, _checked(op), label="", async_op=async_op)


def reduce_scatter(
    output: Tensor, input_list: list[Tensor], op: ReduceOp = ReduceOp.SUM, group: Group = None, async_op: bool = False
) -> Work | None:
    if (found := member_of(group)) is None:
        return None
    sizes = _sizes("reduce_scatter: input_list", input_list, found, output)
    if set(sizes) != {output.numel()}:
        raise ValueError(f"reduce_scatter: each tensor in input_list must have {output.numel()} elements, got {sizes}")
    return reduce_scatter_tensor(output, _joined(input_list), op, found, async_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int | None = None,
    group: Group = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    if (found := member_of(group)) is None:
        return None
    root = peer_in(found, dst, group_dst, default=0)
    if gather_list and root != found._rank:
        raise ValueError("gather: only the destination rank may give a gather_list")
    sizes = _sizes("gather: gather_list", gather_list, found, tensor) if root == found._rank else [0] * found.size()
    flat, label = tensor.new_empty(sum(sizes)), f"gather to rank {found._ranks[root]}"
    _C_ops._all_to_all_(flat, tensor, sizes, _only(found, root, tensor.numel()), found._id, label, async_op)
    return _concluded(async_op, _distributing(flat, gather_list) if gather_list else None)


def scatter(
    tensor: Tensor,
    scatter_list: list[Tensor] | None = None,
    src: int | None = None,
    group: Group = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    if (found := member_of(group)) is None:
        return None
    root = peer_in(found, src, group_src, default=0)
    if scatter_list and root != found._rank:
        raise ValueError("scatter: only the source rank may give a scatter_list")
    sizes = _sizes("scatter: scatter_list", scatter_list, found, tensor) if root == found._rank else [0] * found.size()
    flat, label = _joined(scatter_list or [tensor.new_empty(0)]), f"scatter from rank {found._ranks[root]}"
    _C_ops._all_to_all_(tensor, flat, _only(found, root, tensor.numel()), sizes, found._id, label, async_op)
    return _concluded(async_op, None)


def all_to_all(
    output_tensor_list: list[Tensor], input_tensor_list: list[Tensor], group: Group = None, async_op: bool = False
) -> Work | None:
    if (found := member_of(group)) is None:
        return None
    input_sizes = _sizes("all_to_all: input_tensor_list", input_tensor_list, found)
    output_sizes = _sizes("all_to_all: output_tensor_list", output_tensor_list, found, input_tensor_list[0])
    flat = input_tensor_list[0].new_empty(sum(output_sizes))
    _C_ops._all_to_all_(flat, _joined(input_tensor_list), output_sizes, input_sizes, found._id, "", async_op)
    return _concluded(async_op, _distributing(flat, output_tensor_list))


def _split_in_elements(tensor: Tensor, rows: Sequence[int] | None, members: int) -> list[int]:
    length = len(tensor)
    rows = rows or [length // members] * members
    if sum(rows) != length or len(rows) != members:
        raise RuntimeError(f"all_to_all_single: {list(rows)} does not divide {length} rows among {members} ranks")
    return [count * math.prod(tensor.shape[1:]) for count in rows]


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Group = None,
    async_op: bool = False,
) -> Work | None:
    if (found := member_of(group)) is None:
        return None
    output_sizes = _split_in_elements(output, output_split_sizes, found.size())
    input_sizes = _split_in_elements(input, input_split_sizes, found.size())
    _C_ops._all_to_all_(output, input, output_sizes, input_sizes, found._id, "", async_op)
    return _concluded(async_op, None)


def barrier(group: Group = None, async_op: bool = False, device_ids: Sequence[int] | None = None) -> Work | None:
    """It involves no device, whichever `device_ids` names."""
    found = member_of(group)
    return None if found is None else found._barrier(label="", async_op=async_op)
