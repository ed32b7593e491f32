"""Tensors from one rank to another. Those with one sender, receiver and tag arrive in order."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from eagerly import Tensor, _C_ops
from eagerly.distributed._groups import member_of, peer_in
from eagerly.distributed._process_group import ProcessGroup, Work


def send(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    """Waits for the receiver."""
    if found := member_of(group):
        _C_ops._send(tensor, peer_in(found, dst, group_dst), tag, found._id, "")


def isend(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Work | None:
    if (found := member_of(group)) is None:
        return None
    _C_ops._send(tensor, peer_in(found, dst, group_dst), tag, found._id, "", True)
    return Work()


def recv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """Returns the sender's rank. Without a source, it takes from whichever rank sends first."""
    if (found := member_of(group)) is None:
        return -1
    sender = found._handle.next_sender(tag) if src is None and group_src is None else peer_in(found, src, group_src)
    _C_ops._receive_(tensor, sender, tag, found._id, "")
    return found._ranks[sender]


def irecv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> Work | None:
    if (found := member_of(group)) is None:
        return None
    if src is None and group_src is None:
        raise NotImplementedError("irecv: name the source; only recv can take from any rank")
    _C_ops._receive_(tensor, peer_in(found, src, group_src), tag, found._id, "", True)
    return Work()


class P2POp(NamedTuple):
    op: Callable[..., Work | None]  # isend or irecv
    tensor: Tensor
    peer: int | None = None
    group: ProcessGroup | None = None
    tag: int = 0
    group_peer: int | None = None


def batch_isend_irecv(p2p_op_list: list[P2POp]) -> list[Work]:
    if any(each.op not in (isend, irecv) for each in p2p_op_list):
        raise ValueError("batch_isend_irecv: the op of each P2POp must be isend or irecv")
    return [work for op, *arguments in p2p_op_list if (work := op(*arguments)) is not None]
