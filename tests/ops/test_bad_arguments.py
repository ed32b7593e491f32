"""Whatever its arguments, every function in `_C_ops` returns or raises."""

import os
import subprocess
import sys
from pathlib import Path

import eagerly

CALLS_PER_OP = 20


def test_no_op_crashes_or_hangs_on_perturbed_arguments():
    command = [sys.executable, Path(__file__).with_name("hostile_calls.py"), "0", str(CALLS_PER_OP)]
    # Each thread's stack would count against the limit on memory.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600, check=False)
    assert done.stdout.splitlines() == [f"called {len(eagerly._C_ops.op_info())} ops"], done.stderr[-4000:]
