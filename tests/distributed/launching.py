"""Starting a script as several ranks, as a user would."""

import os
import subprocess
import sys
from contextlib import suppress


def launch(nproc, script_path, *args, env=None, timeout=240, options=(), prefix=()):
    """Runs `eagerly run --nproc` and returns the CompletedProcess, with text output. `env` adds to the environment, and
    None in it removes a variable. `options` go to `eagerly run`, and `prefix` before the whole command."""
    command = [*prefix, sys.executable, "-m", "eagerly", "run", "--nproc", nproc, *options, script_path, *args]
    environment = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), env=environment, text=True, **pipes) as job:
        try:
            output, errors = job.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            job.terminate()  # unlike a kill, this lets mpirun end the ranks
            with suppress(subprocess.TimeoutExpired):
                job.wait(10)
            job.kill()
            output, errors = job.communicate(timeout=10)
            raise AssertionError(f"the job hung for {timeout} s\n{output[-4000:]}\n{errors[-4000:]}") from None
    return subprocess.CompletedProcess(job.args, job.returncode, output, errors)
