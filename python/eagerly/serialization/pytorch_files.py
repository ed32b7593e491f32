"""Reads PyTorch's files: a zip archive with a pickle and an entry for each storage, or the stream that came before."""

from __future__ import annotations

import io
import struct
import zipfile
from collections.abc import Callable
from functools import partial
from typing import Any

from eagerly import Tensor
from eagerly.serialization.errors import MALFORMED, LoadError, damaged, expect, expect_count
from eagerly.serialization.placement import Placement, meta_bytes
from eagerly.serialization.pytorch_names import Storage, StorageType, find, set_state
from eagerly.serialization.source import Extent, Source
from eagerly.serialization.unpickling import Rules, unpickle

_LOCAL_HEADER = struct.Struct("<4s22xHH")  # the signature, and the lengths of the name and of the extra field
_BIG_ENDIAN = "it was saved on a big-endian machine; load and save it again with PyTorch on a little-endian one"


class _Storages:
    """Answers a pickle's requests for storages, reading each once."""

    def __init__(self, read: Callable[[str, str, int, int], Tensor]) -> None:
        self._read = read  # takes the key, the device, the number of bytes and the size of an element
        self._known: dict[str, Tensor] = {}

    def load(self, request: Any) -> Storage:
        if len(expect(request, tuple, "a storage's description")) < 5 or expect(request[0], str, "a tag") != "storage":
            raise damaged("its pickle refers to something other than a storage")
        _, kind, key, location, count, *part = request
        if any(value is not None for value in part):
            raise LoadError("it holds a part of a storage, as before PyTorch 0.4; load and save it again with PyTorch")
        dtype = expect(kind, StorageType, "a storage's type").dtype
        nbytes = expect_count(count, "a storage's size") * dtype.itemsize
        if expect(key, str, "a storage's key") not in self._known:
            self._known[key] = self._read(key, expect(location, str, "a storage's device"), nbytes, dtype.itemsize)
        if len(self._known[key]) != nbytes:
            raise damaged(f"the storage {key[:40]!r} has two sizes")
        return Storage(self._known[key], dtype)


class _Archive:
    """`zipfile` reads the directory. The entries are read in place, which spares a copy and lets them be mapped."""

    def __init__(self, source: Source) -> None:
        self._source = source
        try:
            with zipfile.ZipFile(source.file) as archive:
                listed = archive.infolist()
        except (zipfile.BadZipFile, OSError, *MALFORMED) as error:
            raise LoadError(f"the file is truncated or damaged: its zip directory cannot be read ({error})") from None
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in listed):
            is_script = any(entry.filename.endswith("/constants.pkl") for entry in listed)
            raise LoadError(
                "it is a TorchScript archive, which holds code; in PyTorch, save the module's state_dict()"
                if is_script
                else "it has compressed entries, which PyTorch's save never writes; repack it with `zip -0`"
            )
        if sum(entry.file_size for entry in listed) > source.end - source.start:
            raise damaged("its entries claim more bytes than it has")
        # All are in one folder, of any name.
        self.entries = {entry.filename.partition("/")[2]: entry for entry in listed}

    def extent(self, name: str) -> Extent:
        entry, what = self.entries.get(name), f"the entry {name[:60]!r}"
        if entry is None:
            raise LoadError(f"it is a zip archive without {what}, so it is damaged or not from PyTorch's save")
        header = self._source.read(Extent(what, entry.header_offset, _LOCAL_HEADER.size))
        signature, name_length, extra_length = _LOCAL_HEADER.unpack(header)
        if signature != b"PK\x03\x04":
            raise damaged(f"{what} is not where the directory says")
        start = entry.header_offset + len(header) + name_length + extra_length
        # PyTorch writes 0 where it is told to compute no checksums.
        return Extent(what, start, entry.file_size, entry.CRC or None)


def read_zip(source: Source, placement: Placement, encoding: str) -> Any:
    archive = _Archive(source)
    if "byteorder" in archive.entries and source.read(archive.extent("byteorder")) != b"little":
        raise LoadError(_BIG_ENDIAN)

    def read(key: str, location: str, nbytes: int, itemsize: int) -> Tensor:
        extent = archive.extent(f"data/{key}")
        if extent.nbytes != nbytes:
            raise damaged(f"{extent.name} has {extent.nbytes} bytes, and its storage claims {nbytes}")
        return placement.place(location, nbytes, partial(source.tensor, extent, 8))

    pickle = Source(io.BytesIO(source.read(archive.extent("data.pkl"))), is_mapped=False)
    return unpickle(pickle, Rules(find, set_state, _Storages(read).load, encoding))


def read_pickles(source: Source, placement: Placement, encoding: str) -> Any:
    """Five pickles: a magic number, a version, the machine, the state and the storages' keys. Then the storages."""
    sizes: dict[str, tuple[int, int]] = {}
    extents: dict[str, Extent] = {}

    def measure(key: str, location: str, nbytes: int, itemsize: int) -> Tensor:
        source.require(source.start, nbytes, f"the storage {key[:40]!r}")
        sizes[key] = nbytes, itemsize
        return meta_bytes(nbytes)

    def read(key: str, location: str, nbytes: int, itemsize: int) -> Tensor:
        position = source.file.tell()
        data = placement.place(location, nbytes, partial(source.tensor, extents[key], 8))
        source.file.seek(position)
        return data

    # Only the state tells the storages' dtypes, and so where each lies. It is read twice, first without data.
    rules = Rules(find, set_state, _Storages(measure).load, encoding)
    source.file.seek(source.start)
    _, version, machine = (unpickle(source, rules) for _ in range(3))
    if expect(version, int, "the version") != 1001:
        raise damaged("it has an unknown version of PyTorch's old format")
    if expect(machine, dict, "the machine").get("little_endian") is False:
        raise LoadError(_BIG_ENDIAN)
    state_start = source.file.tell()
    unpickle(source, rules)
    keys = [expect(key, str, "a storage's key") for key in expect(unpickle(source, rules), list, "the storages' keys")]
    if len(keys) != len(sizes) or set(keys) != set(sizes):
        raise damaged("its list of storages does not match its tensors")
    end = source.file.tell()
    for key in keys:
        (nbytes, itemsize), what = sizes[key], f"the storage {key[:40]!r}"
        if int.from_bytes(source.read(Extent(what, end, 8)), "little") * itemsize != nbytes:
            raise damaged(f"{what} has two sizes")
        source.require(end + 8, nbytes, what)
        extents[key] = Extent(what, end + 8, nbytes)
        end += 8 + nbytes
    source.file.seek(state_start)
    state = unpickle(source, rules._replace(load_storage=_Storages(read).load))
    source.file.seek(end)
    return state
