"""The mpirun command behind `eagerly run --nproc`."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence

from eagerly.distributed._job import require_plugin

# Runs on each rank's own host, and then becomes the rank.
_PROLOGUE = (
    """\
export RANK=$OMPI_COMM_WORLD_RANK WORLD_SIZE=$OMPI_COMM_WORLD_SIZE
export LOCAL_RANK=$OMPI_COMM_WORLD_LOCAL_RANK LOCAL_WORLD_SIZE=$OMPI_COMM_WORLD_LOCAL_SIZE
if [ -z "$OMP_NUM_THREADS" ]; then
  share=$(($(nproc) / LOCAL_WORLD_SIZE))
  export OMP_NUM_THREADS=$((share > 0 ? share : 1))
fi
eval exec "$@"
""".replace("\n", "; ")
    .replace("then;", "then")
    .rstrip("; ")
)

# Each gives way to the user's own environment.
_SETTINGS = {
    # Otherwise mpirun lets two seconds pass between a rank's failure and the end of the others.
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Eagerly's waits yield by themselves, and know better when to.
    "OMPI_MCA_mpi_yield_when_idle": "0",
}
# Looking for network hardware is most of the time that MPI takes to start.
_ONE_HOST_SETTINGS = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",  # needs no ssh
    "HWLOC_PLUGINS_PATH": os.devnull,
}
_FORWARDED = re.compile(r"PATH|LD_LIBRARY_PATH|(PYTHON|EAGERLY_|OMP_|NCCL_|MASTER_)\w*")


def _slots(hosts: str, nproc: int) -> str:
    entries = hosts.split(",")
    if not all(re.fullmatch(r"\w[\w.@-]*(:[1-9]\d*)?", entry) for entry in entries):
        raise ValueError(f"--hosts must look like a,b or a:4,b:2; got '{hosts}'")
    counts = [int(entry.partition(":")[2]) for entry in entries if ":" in entry]
    if not counts and nproc >= len(entries):
        share, extra = divmod(nproc, len(entries))
        return ",".join(f"{host}:{share + (index < extra)}" for index, host in enumerate(entries))
    if len(counts) != len(entries) or sum(counts) != nproc:
        raise ValueError(f"--nproc counts the ranks of all hosts, and {nproc} cannot be shared out as '{hosts}'")
    return hosts


def _meeting_place(hosts: str | None) -> dict[str, str]:
    """Programs written for torchrun read these, though nothing listens there."""
    first = "127.0.0.1" if hosts is None else hosts.split(",")[0].partition(":")[0].rpartition("@")[2]
    return {"MASTER_ADDR": first, "MASTER_PORT": "29500"}


def launch_command(
    command: Sequence[str], nproc: int, hosts: str | None, environment: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """What runs `command` as each of `nproc` ranks, and the environment for that."""
    if nproc < 1:
        raise ValueError(f"--nproc must be at least 1, got {nproc}")
    environment = {**_meeting_place(hosts), **environment}
    if nproc == 1 and hosts is None:
        alone = {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1", "LOCAL_WORLD_SIZE": "1"}
        return list(command), {**environment, **alone}
    options = ["-n", str(nproc), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    options += ["--host", _slots("localhost" if hosts is None else hosts, nproc), "--map-by", "slot"]
    settings = dict(_SETTINGS)
    if hosts is None:
        # Jobs that share a folder can remove it under one another's feet.
        folder = os.path.join(environment.get("TMPDIR") or "/tmp", f"eagerly.{os.urandom(6).hex()}")
        settings |= _ONE_HOST_SETTINGS | {"OMPI_MCA_orte_top_session_dir": folder}
    else:
        options += [word for name in environment if _FORWARDED.fullmatch(name) for word in ("-x", name)]
    require_plugin()
    mpirun = shutil.which("mpirun.openmpi") or shutil.which("mpirun")
    if mpirun is None:
        raise RuntimeError("there is no mpirun on the PATH; to get it, run `apt-get install openmpi-bin`")
    # mpirun takes words such as : and --tune for its own, wherever they stand. The prologue's eval unquotes them.
    words = ["''" + shlex.quote(word) for word in command]
    return [mpirun, *options, "/bin/sh", "-c", _PROLOGUE, "eagerly", *words], {**settings, **environment}
