"""Collectives over Python objects. They travel as pickles, so the ranks must trust one another."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from typing import Any

import eagerly
from eagerly import Tensor, _C_ops
from eagerly.distributed._groups import member_of, peer_in
from eagerly.distributed._messages import recv, send
from eagerly.distributed._process_group import ProcessGroup

Group = ProcessGroup | None


def _tensor_over(data: bytearray) -> Tensor:
    return (
        eagerly.frombuffer(data, dtype=eagerly.uint8) if data else eagerly.empty(0, dtype=eagerly.uint8, device="cpu")
    )


def _exchange(group: ProcessGroup, pickles: Mapping[int, bytes], label: str) -> list[Any]:
    """Sends each pickle to the member under whose rank it stands. Returns the objects that came, by rank."""
    parts = [pickles.get(member, b"") for member in range(group.size())]
    sizes, ones = [len(part) for part in parts], [1] * group.size()
    coming = eagerly.empty(group.size(), dtype=eagerly.int64, device="cpu")
    _C_ops._all_to_all_(coming, eagerly.tensor(sizes, device="cpu"), ones, ones, group._id, label)
    lengths: list[int] = coming.tolist()
    data = bytearray(sum(lengths))
    _C_ops._all_to_all_(_tensor_over(data), _tensor_over(bytearray().join(parts)), lengths, sizes, group._id, label)
    objects, rest = [], memoryview(data)
    for length in filter(None, lengths):
        objects.append(pickle.loads(rest[:length]))
        rest = rest[length:]
    return objects


def _to_all(group: ProcessGroup, value: object) -> dict[int, bytes]:
    return dict.fromkeys(range(group.size()), pickle.dumps(value))


def _slots(name: str, objects: list[Any] | None, count: int) -> list[Any]:
    if not isinstance(objects, list) or len(objects) != count:
        found = len(objects) if isinstance(objects, list) else type(objects).__name__
        raise ValueError(f"{name} must be a list of length {count}, got {found}")
    return objects


def all_gather_object(object_list: list[Any], obj: object, group: Group = None) -> None:
    if found := member_of(group):
        _slots("all_gather_object: object_list", object_list, found.size())
        object_list[:] = _exchange(found, _to_all(found, obj), "all_gather_object")


def gather_object(
    obj: object,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: Group = None,
    group_dst: int | None = None,
) -> None:
    if found := member_of(group):
        root = peer_in(found, dst, group_dst, default=0)
        if object_gather_list and root != found._rank:
            raise ValueError("gather_object: only the destination rank may give an object_gather_list")
        name = "gather_object: object_gather_list"
        results = _slots(name, object_gather_list, found.size()) if root == found._rank else []
        results[:] = _exchange(found, {root: pickle.dumps(obj)}, f"gather_object to rank {found._ranks[root]}")


def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group = None,
    device: object = None,
    group_src: int | None = None,
) -> None:
    """The pickles go through the host, whichever `device` is named."""
    if found := member_of(group):
        root = peer_in(found, src, group_src, default=0)
        pickles = _to_all(found, object_list) if root == found._rank else {}
        pickles.pop(root, None)
        label = f"broadcast_object_list of {len(object_list)} from rank {found._ranks[root]}"
        for objects in _exchange(found, pickles, label):
            object_list[:] = objects


def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: list[Any] | None = None,
    src: int | None = None,
    group: Group = None,
    group_src: int | None = None,
) -> None:
    if found := member_of(group):
        if not isinstance(scatter_object_output_list, list) or not scatter_object_output_list:
            raise ValueError("scatter_object_list: scatter_object_output_list must be a list with room for one object")
        root, name = peer_in(found, src, group_src, default=0), "scatter_object_list: scatter_object_input_list"
        objects = _slots(name, scatter_object_input_list, found.size()) if root == found._rank else []
        label = f"scatter_object_list from rank {found._ranks[root]}"
        scatter_object_output_list[:1] = _exchange(found, dict(enumerate(map(pickle.dumps, objects))), label)


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Group = None,
    device: object = None,
    group_dst: int | None = None,
) -> None:
    data = bytearray(pickle.dumps(object_list))
    for tensor in (eagerly.tensor(len(data), device="cpu"), _tensor_over(data)):
        send(tensor, dst, group, group_dst=group_dst)


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group = None,
    device: object = None,
    group_src: int | None = None,
) -> int:
    length = eagerly.tensor(0, device="cpu")
    sender = recv(length, src, group, group_src=group_src)
    if sender >= 0:
        data = bytearray(int(length))
        recv(_tensor_over(data), sender, group)
        objects = pickle.loads(data)
        _slots("recv_object_list: object_list", object_list, len(objects))[:] = objects
    return sender
