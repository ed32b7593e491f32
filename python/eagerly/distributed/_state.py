"""What programs ask before they know whether they are distributed, so it loads nothing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly.distributed._process_group import ProcessGroup


class GroupMember:
    WORLD: ProcessGroup | None = None
    NON_GROUP_MEMBER = -100  # what `new_group` gives the ranks that it leaves out


def is_available() -> bool:
    """Always true, since a world of one needs no MPI. See `is_mpi_available`."""
    return True


def is_initialized() -> bool:
    return GroupMember.WORLD is not None
