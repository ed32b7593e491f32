"""Writes a file, with no more than a chunk of it in memory."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from functools import partial
from typing import IO, Any
from zlib import crc32

from eagerly.serialization.atomic import replacing
from eagerly.serialization.encoding import Encoder
from eagerly.serialization.header import compact_json, encode_header
from eagerly.serialization.packing import chunks, pack_array, pack_tensors


class _Contents:
    """All of a file but its checksums. Making it finds whatever cannot be saved, before anything is written."""

    def __init__(self, state: object) -> None:
        encoder = Encoder()
        self._tree = compact_json(encoder.encode(state))
        storages, views = pack_tensors(encoder.tensors, encoder.unique_name)
        arrays = [pack_array(name, array) for name, array in encoder.arrays]
        for block in storages + arrays:
            if block.pieces:
                block.record.update(entries=[piece.name for piece in block.pieces], crc32="0" * 8)
        self._tables = {
            "storages": [block.record for block in storages],
            "tensors": views,
            "arrays": [block.record for block in arrays],
        }
        # The format allows no padding, so the widest elements go first and all stay aligned.
        self._blocks = sorted(
            (block for block in storages + arrays if block.pieces), key=lambda block: -block.alignment
        )

    def header(self) -> bytes:
        """Its length does not depend on the checksums."""
        entries = (piece[:3] for block in self._blocks for piece in block.pieces)
        return encode_header(entries, f'{compact_json(self._tables)[:-1]},"value":{self._tree}}}')

    def stream(self, write: Callable[[bytes], object]) -> list[str]:
        """Passes on the data, and records and returns its checksums."""
        for block in self._blocks:
            checksum = 0
            for piece in block.pieces:
                for chunk in chunks(piece.elements):
                    checksum = crc32(chunk, checksum)
                    write(chunk)
            block.record["crc32"] = f"{checksum:08x}"
        return [block.record["crc32"] for block in self._blocks]


def _write_raw(file: io.RawIOBase, data: bytes) -> None:
    """An unbuffered file may take only a part."""
    rest = memoryview(data)
    while rest:
        count = file.write(rest)
        if not count:
            raise BlockingIOError("save: the file takes no more data")
        rest = rest[count:]


def _write_in_order(contents: _Contents, file: IO[bytes]) -> None:
    """Reads the tensors twice, since a pipe, a compressor or a file that appends cannot go back to the header."""
    write = partial(_write_raw, file) if isinstance(file, io.RawIOBase) else file.write
    checksums = contents.stream(lambda chunk: None)
    write(contents.header())
    if contents.stream(write) != checksums:
        raise RuntimeError("save: a tensor changed while it was written to a file object; save a copy, or to a path")
    if hasattr(file, "flush"):
        file.flush()


def save_state(state: object, target: Any) -> None:
    if not isinstance(target, (str, bytes, os.PathLike)):
        if not hasattr(target, "write"):
            raise AttributeError(f"save: expected a path or a file with write(), got {type(target).__name__}")
        _write_in_order(_Contents(state), target)
        return
    path, contents = os.fsdecode(target), _Contents(state)
    if path.endswith("/") or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "wb") as special:  # a pipe or a device, which must stay what it is
            _write_in_order(contents, special)
        return
    with replacing(path) as file:
        file.seek(len(contents.header()))
        contents.stream(file.write)
        file.seek(0)
        file.write(contents.header())
