"""Tells the kinds of file apart by their contents."""

from __future__ import annotations

import os
from typing import IO, Any

from eagerly.serialization.decoding import Decoder, read_plain
from eagerly.serialization.errors import EmptyFileError, LoadError, damaged
from eagerly.serialization.header import read_header
from eagerly.serialization.placement import MapLocation, Placement
from eagerly.serialization.source import Extent, Source

_OLD_PYTORCH_MAGIC = bytes.fromhex("8a0a6cfc9c46f9206aa85019")  # a pickled number


def _read_safetensors(source: Source, placement: Placement, is_whole_file: bool) -> Any:
    header = read_header(source)
    if is_whole_file and header.end != source.end:
        raise damaged(f"it has {source.end - header.end} bytes beyond its data")
    if header.state is None:
        state = read_plain(source, header, placement)
    else:
        state = Decoder(source, header, header.state).decode(placement)
    source.file.seek(header.end)  # where the next object of a stream starts
    return state


def _read(source: Source, placement: Placement, encoding: str, is_whole_file: bool) -> Any:
    if source.start >= source.end:
        raise EmptyFileError("it is empty" if source.end == 0 else "it is at its end; seek(0) before loading")
    opening = source.read(Extent("the opening", source.start, min(32, source.end - source.start)))
    # The length of a header can start with any bytes, but ends with zeros.
    if opening[4:9] == b"\0\0\0\0{":
        return _read_safetensors(source, placement, is_whole_file)
    if opening.startswith(b"PK\x03\x04"):
        from eagerly.serialization.pytorch_files import read_zip

        return read_zip(source, placement, encoding)
    if opening.startswith(b"\x80") and _OLD_PYTORCH_MAGIC in opening:
        from eagerly.serialization.pytorch_files import read_pickles

        return read_pickles(source, placement, encoding)
    if opening[8:9] == b"{":
        return _read_safetensors(source, placement, is_whole_file)
    if opening.startswith(b"version https://git-lfs"):
        raise LoadError("it is a Git LFS pointer and not the data; run `git lfs pull`")
    raise LoadError(f"it is truncated, or neither a safetensors nor a PyTorch file: it starts with {opening[:16]!r}")


def _check_file_object(file: IO[bytes], is_mapped: bool) -> None:
    if not all(hasattr(file, method) for method in ("read", "seek", "tell")):
        raise AttributeError(
            f"load: expected a path or a file with read(), seek() and tell(), got {type(file).__name__}"
        )
    if is_mapped:
        raise ValueError("load: mmap=True needs a path, not a file object")
    if not isinstance(file.read(0), bytes):
        raise TypeError("load: the file must be opened in binary mode")


def load_state(origin: Any, map_location: MapLocation, is_mapped: bool, encoding: str) -> Any:
    placement = Placement(map_location)
    is_path = isinstance(origin, (str, bytes, os.PathLike))
    try:
        if is_path:
            with open(origin, "rb") as file:
                return _read(Source(file, is_mapped), placement, encoding, is_whole_file=True)
        _check_file_object(origin, is_mapped)
        return _read(Source(origin, is_mapped=False), placement, encoding, is_whole_file=False)
    except LoadError as error:
        error.args = (f"cannot load {os.fsdecode(origin) if is_path else 'from the file object'}: {error}",)
        raise
