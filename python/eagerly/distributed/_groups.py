"""Making, finding and destroying process groups."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from eagerly import _C
from eagerly.distributed._job import join_job
from eagerly.distributed._process_group import ProcessGroup
from eagerly.distributed._state import GroupMember

default_pg_timeout = timedelta(minutes=30)

_groups: list[ProcessGroup] = []
_abandoned: list[ProcessGroup] = []  # destroyed during an exception, and the other ranks not yet told
_world_timeout = default_pg_timeout


class Backend(str):
    """Whichever is named, a tensor's device decides how it travels."""

    GLOO, MPI, NCCL, UCC, XCCL = "gloo", "mpi", "nccl", "ucc", "xccl"


def _backend_name(backend: str | None, default: str) -> str:
    if backend is None:
        return default
    known = (Backend.GLOO, Backend.MPI, Backend.NCCL, Backend.UCC, Backend.XCCL)
    if not isinstance(backend, str) or any(part.split(":")[-1] not in known for part in backend.lower().split(",")):
        raise ValueError(f"there is no backend {backend!r}; leave it out, or name one of {', '.join(known)}")
    return backend.lower()


def _seconds(timeout: timedelta) -> float:
    if not isinstance(timeout, timedelta):
        raise TypeError(f"the timeout must be a datetime.timedelta, got {timeout!r}")
    if timeout <= timedelta(0):
        raise ValueError(f"the timeout must be positive, got {timeout}")
    return min(timeout.total_seconds(), 1e9)


def _refuse(function: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if value:
            raise NotImplementedError(f"{function}: {name} is not supported")


def _make(ranks: list[int], backend: str, seconds: float) -> Any:
    handle = _C.make_group(ranks, seconds)
    if handle is None:
        return GroupMember.NON_GROUP_MEMBER
    _groups.append(ProcessGroup(handle, ranks, backend))
    return _groups[-1]


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: None = None,
    group_name: str = "",
    pg_options: None = None,
    device_id: object = None,
) -> None:
    """Joins the job that started this process. A process that was started alone is a world of one.

    The ranks meet through their launcher, whatever `init_method` says, and use each tensor's own device.
    """
    global _world_timeout
    if GroupMember.WORLD is not None:
        raise ValueError("init_process_group: the default process group is already initialized")
    _refuse("init_process_group", store=store, pg_options=pg_options)
    timeout = default_pg_timeout if timeout is None else timeout
    name, seconds = _backend_name(backend, Backend.MPI), _seconds(timeout)
    while _abandoned:
        if (handle := _abandoned.pop()._handle).is_idle():
            handle.destroy()
    GroupMember.WORLD = _make(list(range(join_job(rank, world_size, seconds))), name, seconds)
    _world_timeout = timeout


def member_of(group: ProcessGroup | int | None) -> ProcessGroup | None:
    """The group that an argument means, or None if this process is not in it."""
    if group is None:
        if GroupMember.WORLD is None:
            raise ValueError("the default process group has not been initialized; call init_process_group first")
        return GroupMember.WORLD
    if isinstance(group, ProcessGroup):
        return group
    if isinstance(group, int) and group == GroupMember.NON_GROUP_MEMBER:
        return None
    raise TypeError(f"the group must be a ProcessGroup or None, got {type(group).__name__}")


def _own(group: ProcessGroup | None) -> ProcessGroup:
    found = member_of(group)
    if found is None:
        raise ValueError(f"rank {get_rank()} is not in that group")
    return found


def new_group(
    ranks: Iterable[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: None = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: object = None,
) -> Any:
    """Every rank of the world must call it alike. Those that are left out get `GroupMember.NON_GROUP_MEMBER`."""
    _refuse("new_group", pg_options=pg_options, use_local_synchronization=use_local_synchronization)
    world = _own(None)
    members = world._ranks if ranks is None else sorted(map(operator.index, ranks))
    if len(set(members)) != len(members) or not set(members) <= set(world._ranks):
        raise ValueError(f"new_group: the ranks must be distinct and from 0 to {world.size() - 1}, got {members}")
    name, seconds = _backend_name(backend, world._backend), _seconds(_world_timeout if timeout is None else timeout)
    world._barrier(label=f"new_group({members})")
    return _make(members, name, seconds)


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    """Waits for this rank's unfinished collectives, but not for other ranks. The world takes all groups with it."""
    found = member_of(group)
    if found is None:
        return
    if found not in _groups:
        raise ValueError("destroy_process_group: the group is already destroyed")
    for each in _groups[::-1] if found is GroupMember.WORLD else [found]:
        # In a `finally`, a wait for collectives that the others may never join would hold the exception back. And if
        # they heard that this rank has left, their error could end the job before it has printed the cause.
        if sys.exc_info()[1] is None or (found is not GroupMember.WORLD and each._handle.is_idle()):
            each._handle.destroy()
        else:
            _abandoned.append(each)
        _groups.remove(each)
    if found is GroupMember.WORLD:
        GroupMember.WORLD = None


def get_rank(group: ProcessGroup | None = None) -> int:
    found = member_of(group)
    return -1 if found is None else found._rank


def get_world_size(group: ProcessGroup | None = None) -> int:
    found = member_of(group)
    return -1 if found is None else found.size()


def get_backend(group: ProcessGroup | None = None) -> str:
    return _own(group)._backend


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    return list(_own(group)._ranks)


def get_group_rank(group: ProcessGroup, global_rank: int) -> int:
    ranks = _own(group)._ranks
    if global_rank not in ranks:
        raise ValueError(f"the rank {global_rank} is not in the group, whose ranks are {ranks}")
    return ranks.index(global_rank)


def get_global_rank(group: ProcessGroup, group_rank: int) -> int:
    ranks = _own(group)._ranks
    if not 0 <= group_rank < len(ranks):
        raise ValueError(f"a group of {len(ranks)} has no rank {group_rank}")
    return ranks[group_rank]


def peer_in(group: ProcessGroup, global_rank: int | None, group_rank: int | None, default: int | None = None) -> int:
    """The rank within the group, from a pair of arguments such as `src` and `group_src`."""
    if group_rank is None:
        global_rank = default if global_rank is None else global_rank
        if global_rank is not None:
            return get_group_rank(group, global_rank)
    elif global_rank is None:
        return get_group_rank(group, get_global_rank(group, group_rank))
    raise ValueError("name the other rank once: either in the world (src, dst) or in the group (group_src, group_dst)")
