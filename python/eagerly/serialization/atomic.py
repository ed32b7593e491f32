"""Replacing a file so that a reader, or a crash, sees the old one or the new one whole."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO


class _MissingFolderError(FileNotFoundError, RuntimeError):
    """PyTorch raises the second."""


def _open_unnamed(folder: int) -> int | None:
    """A file that vanishes even if the process is killed, where the file system has such files."""
    with suppress(OSError):
        if os.path.isdir("/proc/self/fd"):  # through which it gets its name
            return os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o666, dir_fd=folder)
    return None


def _inherit(descriptor: int, old: os.stat_result) -> None:
    # Only root can give a file away, and some file systems have neither owners nor modes.
    for user in (-1, old.st_uid):
        with suppress(OSError):
            os.fchown(descriptor, user, old.st_gid)
    with suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def _remove(name: str, folder: int) -> None:
    with suppress(FileNotFoundError):
        os.unlink(name, dir_fd=folder)


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A new file, which takes the place of `path`, or of what that links to, if the block ends without an error."""
    parent, name = os.path.split(os.path.realpath(path))
    if not os.path.isdir(parent):
        raise _MissingFolderError(errno.ENOENT, "The parent directory does not exist", path)
    exists = os.path.exists(path)
    # A rename would succeed where writing is forbidden.
    if not os.access(parent, os.W_OK) or (exists and not os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file and its directory must be writable", path)
    temporary = f".eagerly-{os.urandom(8).hex()}.tmp"
    with ExitStack() as cleanup:
        folder = os.open(parent, os.O_RDONLY | os.O_DIRECTORY)
        cleanup.callback(os.close, folder)
        cleanup.callback(_remove, temporary, folder)
        descriptor = unnamed = _open_unnamed(folder)
        if descriptor is None:
            descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        with open(descriptor, "wb") as file:
            if exists:
                _inherit(descriptor, os.stat(path))
            yield file
            file.flush()
            os.fsync(descriptor)
            if unnamed is not None:
                os.link(f"/proc/self/fd/{unnamed}", temporary, dst_dir_fd=folder)
        os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
        with suppress(OSError):  # not every file system syncs a directory, and the new file is in place already
            os.fsync(folder)
