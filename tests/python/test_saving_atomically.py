"""A save replaces a file whole, or leaves it alone."""

import errno
import os
import resource
import stat
import subprocess
import sys

import pytest
from saved_state import loaded

import eagerly
from eagerly.serialization import atomic


@pytest.fixture(params=["unnamed", "named"])
def old(request, tmp_path, monkeypatch):
    """A file that holds "old", on a file system with unnamed files and on one without."""
    if request.param == "named":
        monkeypatch.setattr(atomic, "_open_unnamed", lambda folder: None)
    eagerly.save("old", tmp_path / "state")
    return tmp_path / "state"


def contents(folder):
    return {path.name: eagerly.load(path) for path in folder.iterdir()}


def test_a_full_disk_leaves_the_old_file_and_no_other(old):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            eagerly.save(eagerly.ones(100_000), old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(old.parent) == {"state": "old"}


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_so_does_an_interruption(old, monkeypatch, step):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        eagerly.save("new", old)
    assert contents(old.parent) == {"state": "old"}


def test_a_process_that_dies_leaves_the_old_file(tmp_path):
    eagerly.save("old", tmp_path / "state")
    source = "import eagerly, os; os.fsync = lambda file: os._exit(7); eagerly.save('new', 'state')"
    assert subprocess.run([sys.executable, "-c", source], cwd=tmp_path, check=False).returncode == 7
    assert eagerly.load(tmp_path / "state") == "old"


def test_a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_mode(old):
    (old.parent / "usual").touch()
    assert old.stat().st_mode == (old.parent / "usual").stat().st_mode
    old.chmod(0o640)
    eagerly.save("new", old)
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


def test_a_link_stays_a_link(old):
    (link := old.parent / "latest").symlink_to("state")
    eagerly.save("new", link)
    assert link.is_symlink()
    assert contents(old.parent) == {"state": "new", "latest": "new"}


def test_a_read_only_file_is_not_replaced(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != str(old))  # root may write to any file
    with pytest.raises(PermissionError):
        eagerly.save("new", old)
    assert contents(old.parent) == {"state": "old"}


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        eagerly.save("new", pipe)
        assert loaded(reader.read()) == "new"
    assert pipe.is_fifo()


def test_bad_paths_are_named(tmp_path):
    for kind in (FileNotFoundError, RuntimeError):
        with pytest.raises(kind, match=r"parent directory does not exist.*absent"):
            eagerly.save(1, tmp_path / "absent" / "state")
    for folder in (tmp_path, f"{tmp_path}/absent/"):
        with pytest.raises(IsADirectoryError):
            eagerly.save(1, folder)
    assert contents(tmp_path) == {}
