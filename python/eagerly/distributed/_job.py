"""Finding out how this process was started, and meeting the others."""

from __future__ import annotations

import os
import sys

import eagerly
from eagerly import _C

# The variables in which Open MPI's mpirun, MPICH's and Slurm's srun give the job's size and this process's rank.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)
_ADVICE = "Eagerly's ranks meet through MPI: start them with `eagerly run --nproc N script.py`, mpirun or srun"
PLUGIN = os.path.join(os.path.dirname(eagerly.__file__), "libeagerly_mpi.so")


def is_mpi_available() -> bool:
    """Whether this build has the plug-in that a job of several ranks needs."""
    return os.path.exists(PLUGIN)


def require_plugin() -> None:
    if not is_mpi_available():
        raise RuntimeError(
            "this Eagerly was built without MPI; run `apt-get install libopenmpi-dev openmpi-bin` and build it again"
        )


def _is_child_process() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    return multiprocessing is not None and multiprocessing.parent_process() is not None


def _launched_as() -> tuple[int, int]:
    for size, rank in _LAUNCHERS:
        # A child inherits the variables, but not its parent's place in the job.
        if size in os.environ and rank in os.environ and not _is_child_process():
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1


def _claim(argument: int, variable: str) -> int | None:
    return argument if argument != -1 else int(os.environ[variable]) if os.environ.get(variable) else None


def join_job(rank: int, world_size: int, timeout: float) -> int:
    """Returns the number of ranks. A `rank` or `world_size` other than -1 must be what the launcher made it."""
    own, size = _launched_as()
    claimed_rank, claimed_size = _claim(rank, "RANK"), _claim(world_size, "WORLD_SIZE")
    for name, claimed, actual in (("world size", claimed_size, size), ("rank", claimed_rank, own)):
        if claimed not in (None, actual):
            raise RuntimeError(
                f"init_process_group: the {name} is given as {claimed}, but this process is rank {own} of {size}. "
                + _ADVICE
            )
    if claimed_size is None and _is_child_process():
        raise RuntimeError(
            f"init_process_group: this process was started by multiprocessing. {_ADVICE}. "
            "For a world of this process alone, pass world_size=1"
        )
    if size > 1:
        _meet(own, size, timeout)
    return size


def _meet(rank: int, size: int, timeout: float) -> None:
    require_plugin()
    try:
        _C.load_plugin(PLUGIN)
    except RuntimeError as error:
        raise RuntimeError(f"{error}; to get Open MPI, run `apt-get install openmpi-bin`") from None
    found = _C.join_job(PLUGIN, timeout)
    if found != (rank, size):
        raise RuntimeError(
            f"init_process_group: this process was started as rank {rank} of {size}, but MPI makes it rank {found[0]} "
            f"of {found[1]}; use the mpirun of the MPI that Eagerly was built with, or `srun --mpi=pmix`"
        )
    local_rank = os.environ.get("OMPI_COMM_WORLD_LOCAL_RANK") or os.environ.get("SLURM_LOCALID")
    for name, value in (("RANK", str(rank)), ("WORLD_SIZE", str(size)), ("LOCAL_RANK", local_rank)):
        if value is not None:
            os.environ.setdefault(name, value)
