"""The kernels under Oclgrind, which reports races, accesses out of bounds and barriers that not all lanes reach."""

import subprocess
import sys

import pytest
from builds import kernels_missing_from

from backends import HERE, plugin, run

# Oclgrind cannot interpret all that its optimiser makes, inlined functions that return structs among it.
OPTIONS = "-cl-opt-disable -Dalways_inline=noinline -disable-O0-optnone"


@pytest.fixture(scope="module")
def under_oclgrind(tmp_path_factory):
    plugin("opencl")
    library = tmp_path_factory.mktemp("oclgrind") / "registers.so"
    subprocess.run(["cc", "-shared", "-fPIC", HERE / "oclgrind_registers.c", "-o", library], check=True)
    oclgrind = ["oclgrind", "--data-races", "--uniform-writes", "--check-api", "--max-errors", 5, "--num-threads", 1]
    python = ["sh", "-c", 'LD_PRELOAD="$0 $LD_PRELOAD" exec "$@"', library, sys.executable]  # ahead of Oclgrind's own

    def run_python(cache, *arguments, options=OPTIONS):
        command = [*oclgrind, "--build-options", options, *python, *arguments]
        return run(*command, timeout=1800, EAGERLY_KERNEL_CACHE=cache)  # AddressSanitizer triples its time

    return run_python


def test_every_kernel_runs_clean(under_oclgrind, tmp_path):
    done = under_oclgrind(tmp_path, "-m", "pytest", "-q", "-s", HERE / "on_device")
    assert done.returncode == 0 and not done.stderr, done.stdout[-4000:] + done.stderr[:6000]
    assert not kernels_missing_from(tmp_path)


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ("-DCLK_LOCAL_MEM_FENCE=0", "data race"),
        ("-Dget_local_id=1+get_local_id", "Invalid write"),
        ("-Dbarrier(fence)=if(get_local_id(0))barrier(fence)", "divergence"),
    ],
)
def test_a_planted_fault_is_found(under_oclgrind, tmp_path, fault, finding):
    source = "import eagerly; eagerly.ones(2, 300).to('opencl').softmax(1).cpu()"
    assert finding in under_oclgrind(tmp_path, "-c", source, options=f"{OPTIONS} {fault}").stderr
