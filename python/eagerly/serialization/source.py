"""A file that is being loaded. Nothing is allocated for bytes that it does not have."""

from __future__ import annotations

import mmap
import os
from typing import IO, NamedTuple
from zlib import crc32

import eagerly
from eagerly import Tensor
from eagerly.serialization.errors import LoadError, damaged

CHUNK_BYTES = 1 << 20  # small enough to be in the cache still when its checksum is computed


class Extent(NamedTuple):
    """A run of bytes in a file."""

    name: str
    start: int
    nbytes: int
    checksum: int | None = None


class Source:
    def __init__(self, file: IO[bytes], is_mapped: bool) -> None:
        self.file = file
        self.start = file.tell()
        file.seek(0, os.SEEK_END)
        self.end = file.tell()
        file.seek(self.start)
        self._mapping = None
        if is_mapped and self.end > 0:
            self._mapping = memoryview(mmap.mmap(file.fileno(), self.end, access=mmap.ACCESS_COPY))

    def require(self, start: int, nbytes: int, what: str) -> None:
        if start < self.start or start + nbytes > self.end:
            raise LoadError(
                f"the file is truncated or damaged: {what} would take the bytes {start} to {start + nbytes}, "
                f"and there are {self.end}"
            )

    def read(self, extent: Extent) -> bytes:
        self.require(extent.start, extent.nbytes, extent.name)
        buffer = bytearray(extent.nbytes)
        self._scan(extent, memoryview(buffer))
        return bytes(buffer)

    def tensor(self, extent: Extent, alignment: int = 1) -> Tensor:
        """The bytes as a uint8 vector on the CPU: a view of the file if that is mapped, and they are aligned in it."""
        self.require(extent.start, extent.nbytes, extent.name)
        if self._mapping is None or extent.start % alignment or extent.nbytes == 0:
            result = eagerly.empty(extent.nbytes, dtype=eagerly.uint8, device="cpu")
            self._scan(extent, result.numpy().data)
            return result
        if extent.checksum is not None:
            self._scan(extent, None)  # not through the mapping, whose pages would count as this process's memory
        return eagerly.frombuffer(self._mapping, dtype=eagerly.uint8, count=extent.nbytes, offset=extent.start)

    def _scan(self, extent: Extent, target: memoryview | None) -> None:
        """Reads and checks the bytes, and keeps them if there is a target."""
        buffer = memoryview(bytearray(min(CHUNK_BYTES, extent.nbytes))) if target is None else target
        self.file.seek(extent.start)
        done = checksum = 0
        while done < extent.nbytes:
            part = buffer[0 if target is None else done :][: min(CHUNK_BYTES, extent.nbytes - done)]
            count = self._read_into(part)
            if not count:
                raise LoadError(f"the file is truncated: it ends within {extent.name}")
            if extent.checksum is not None:
                checksum = crc32(part[:count], checksum)
            done += count
        if extent.checksum not in (None, checksum):
            raise damaged(f"the checksum of {extent.name} does not match")

    def _read_into(self, part: memoryview) -> int:
        if hasattr(self.file, "readinto"):
            return int(self.file.readinto(part))
        data = self.file.read(len(part))
        part[: len(data)] = data
        return len(data)
