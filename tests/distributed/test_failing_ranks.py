"""What becomes of a job when one rank goes wrong. A job that does not end by itself fails in `launch`."""

import re
import textwrap
from pathlib import Path

import pytest
from launching import launch

PRELUDE = """\
import os, signal, sys, threading, time
from datetime import timedelta
import eagerly
from eagerly import distributed as dist
print(f"pid {os.getpid()};", flush=True)
rank, ones = int(os.environ["RANK"]), eagerly.ones(3)
"""
LEFT = r"rank 0 calls all_reduce\(sum\) of 3 float32 elements, but rank 1 has finished its script or destroyed"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.fixture
def failure_of(tmp_path):
    def run(source, nproc=2):
        (tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(source))
        done = launch(nproc, tmp_path / "script.py")
        pids = re.findall(r"pid (\d+);", done.stdout)
        assert done.returncode != 0, done.stderr
        assert pids and not any(map(is_running, pids))
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        ("dist.barrier(async_op=True); raise KeyError('no such luck')", "KeyError: 'no such luck'"),
        ("sys.exit(3)", r"Exit code: +3"),
        ("os.kill(os.getpid(), signal.SIGKILL)", r"rank 1 .* signal 9"),
        ("sys.exit(0)", LEFT),
        ("dist.destroy_process_group(); time.sleep(1000)", LEFT),
    ],
)
def test_one_rank_ends_the_job(failure_of, mishap, cause):
    errors = failure_of(f"""
        dist.init_process_group()
        other = dist.new_group()
        if rank == 1:
            {mishap}
        dist.all_reduce(ones, group=other)
    """)
    assert re.search(cause, errors), errors


def test_cleaning_up_does_not_hold_an_exception_back(failure_of):
    errors = failure_of("""
        dist.init_process_group()
        try:
            if rank == 1:
                dist.irecv(ones, 0)
                raise KeyError("no such luck")
            dist.barrier()
        finally:
            dist.destroy_process_group()
    """)
    assert "KeyError: 'no such luck'" in errors


def test_slow_cleaning_up_does_not_lose_the_cause(failure_of):
    errors = failure_of("""
        dist.init_process_group()
        try:
            if rank == 1:
                raise KeyError("no such luck")
            dist.barrier()
        finally:
            dist.destroy_process_group()
            time.sleep(1.5 * rank)
    """)
    assert "KeyError: 'no such luck'" in errors


@pytest.mark.parametrize("sequel", ["sys.exit(0)", "dist.init_process_group(); time.sleep(1000)"])
def test_a_rank_that_handles_its_exception_is_missed(failure_of, sequel):
    errors = failure_of(f"""
        dist.init_process_group()
        if rank == 1:
            try:
                raise KeyError
            except KeyError:
                dist.destroy_process_group()
            {sequel}
        dist.all_reduce(ones)
    """)
    assert re.search(LEFT, errors), errors


def test_a_stalled_rank_is_named(failure_of):
    source = """
        dist.init_process_group()
        hasty = dist.new_group(timeout=timedelta(seconds=0.5))
        if rank == 1:
            time.sleep(1000)
        dist.barrier(hasty)
    """
    assert re.search(r"timed out after 0.5 s in barrier, waiting for ranks? 1", failure_of(source))


def test_a_rank_that_never_joins_ends_the_job(failure_of):
    source = "time.sleep(1000) if rank else dist.init_process_group(timeout=timedelta(seconds=0.5))"
    assert "not every rank called init_process_group within the timeout of 0.5 s" in failure_of(source)


def test_ctrl_c_ends_a_wait(failure_of):
    errors = failure_of("""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        dist.init_process_group()
        if rank == 1:
            time.sleep(1000)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        dist.barrier()
    """)
    assert "KeyboardInterrupt" in errors


def test_a_daemon_thread_that_still_listens_lets_the_job_end(tmp_path):
    source = """
        dist.init_process_group()
        if rank == 0:
            threading.Thread(target=dist.recv, args=(eagerly.ones(1), 1), daemon=True).start()
            while dist.group.WORLD._handle.is_idle():
                time.sleep(0.01)
            time.sleep(0.1)
        dist.barrier()
    """
    (tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(source))
    done = launch(2, tmp_path / "script.py")
    assert done.returncode == 0, done.stderr


def test_a_mismatch_that_nothing_waits_for_fails_the_job(failure_of):
    errors = failure_of("dist.init_process_group(); dist.all_reduce(ones[rank:], async_op=True)")
    assert "nothing waited for failed: the ranks disagree" in errors
