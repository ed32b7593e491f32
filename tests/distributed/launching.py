"""Starting a script as several ranks, as a user would."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def _has_processes(session):
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            state, _, _, its_session = path.read_bytes().rpartition(b")")[2].split()[:4]
            if int(its_session) == session and state not in b"ZX":
                return True
    return False


def _wait_for_ranks(session):
    """mpirun does not wait for the ranks that it has killed, and until they are gone they hold their locks."""
    deadline = time.monotonic() + 60
    while _has_processes(session):
        assert time.monotonic() < deadline, "a rank outlived its job"
        time.sleep(0.01)


def launch(nproc, script_path, *args, env=None, timeout=240, options=(), prefix=()):
    """Runs `eagerly run --nproc` and returns the CompletedProcess, with text output. `env` adds to the environment, and
    None in it removes a variable. `options` go to `eagerly run`, and `prefix` before the whole command."""
    command = [*prefix, sys.executable, "-m", "eagerly", "run", "--nproc", nproc, *options, script_path, *args]
    environment = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), env=environment, text=True, start_new_session=True, **pipes) as job:
        try:
            output, errors = job.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            job.terminate()  # unlike a kill, this lets mpirun end the ranks
            with suppress(subprocess.TimeoutExpired):
                job.wait(10)
            job.kill()
            output, errors = job.communicate(timeout=10)
            raise AssertionError(f"the job hung for {timeout} s\n{output[-4000:]}\n{errors[-4000:]}") from None
        finally:
            job.terminate()  # in its own session, Ctrl-C does not reach it
    _wait_for_ranks(job.pid)
    return subprocess.CompletedProcess(job.args, job.returncode, output, errors)
