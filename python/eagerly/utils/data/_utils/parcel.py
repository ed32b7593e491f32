"""Pickles whose bulk crosses between processes as a file in memory, which the receiver maps.

The file has no name and lives only as long as a descriptor or a mapping does, so a killed process leaks nothing, and
the size of /dev/shm is no limit.
"""

from __future__ import annotations

import ctypes
import io
import mmap
import os
import pickle
import weakref
from multiprocessing.reduction import DupFd, ForkingPickler
from typing import Any

from eagerly import _C, Tensor

# Up to here a buffer stays within the pickle, and a pickle within its message.
INLINE_BYTES = 16 << 10
# From here a buffer is mapped and not read. Linux allows a process only about 65,000 mappings.
_MAPPED_BYTES = 1 << 20

# Python's own mmap keeps a descriptor open, so a program that kept its batches would run out of them.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_libc.mmap.restype = ctypes.c_ssize_t
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def _tensor_over(buffer: Any, dtype: _C.dtype, shape: tuple[int, ...]) -> Tensor:
    view = memoryview(buffer).cast("B")
    return _C.share_buffer(memoryview(bytearray(view)) if view.readonly else view, dtype).view(shape).detach()


class _Pickler(ForkingPickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Tensor) and not value.is_leaf:
            raise RuntimeError("a tensor's history cannot cross to another process; detach() it first")
        if type(value) is not Tensor or value.requires_grad or vars(value) or not value.is_cpu or not value.numel():
            return NotImplemented
        elements = value.contiguous().view(-1)
        array = (elements.view(_C.int16) if value.dtype is _C.bfloat16 else elements).numpy()
        return _tensor_over, (pickle.PickleBuffer(array.data), value.dtype, tuple(value.shape))


def _file_of(parts: list[memoryview]) -> tuple[list[tuple[int, int]], int]:
    """The offset and size of each part in a new file, and its descriptor."""
    descriptor = os.memfd_create("eagerly-batch")
    places, end = [], 0
    try:
        for part in parts:
            start = end = end + -end % mmap.PAGESIZE
            places.append((start, len(part)))
            while end < start + len(part):
                end += os.pwrite(descriptor, part[end - start :], end)
    except BaseException:
        os.close(descriptor)
        raise
    return places, descriptor


def pack(value: object) -> tuple[bytes, int | None]:
    """A short message, and perhaps a descriptor that goes with it and that the caller must close."""
    bulk: list[memoryview] = []

    def stays_inline(buffer: pickle.PickleBuffer) -> bool:
        if is_large := len(raw := buffer.raw()) > INLINE_BYTES:
            bulk.append(raw)
        return not is_large

    stream = io.BytesIO()
    _Pickler(stream, 5, True, stays_inline).dump(value)
    if not bulk and stream.tell() <= INLINE_BYTES:
        return stream.getvalue(), None
    places, descriptor = _file_of([stream.getbuffer(), *bulk])
    # The table of places ends the file, since it too can be longer than a message.
    table, table_start = pickle.dumps(places), sum(places[-1])
    os.pwrite(descriptor, table, table_start)
    return pickle.dumps((table_start, len(table))), descriptor


def _part_of(descriptor: int, offset: int, size: int) -> Any:
    if size < _MAPPED_BYTES:
        part = bytearray(size)
        os.preadv(descriptor, [part], offset)
        return part
    # Private, so that it acts like any other memory in a later fork.
    address = _libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE, descriptor, offset)
    if address == -1:
        raise MemoryError(f"cannot map {size} bytes of a batch: {os.strerror(ctypes.get_errno())}")
    mapped = (ctypes.c_ubyte * size).from_address(address)
    weakref.finalize(mapped, _libc.munmap, address, size).atexit = False
    return mapped


def unpack(message: bytes, descriptor: int | None) -> Any:
    """The inverse of `pack`. It closes the descriptor."""
    if descriptor is None:
        return pickle.loads(message)
    try:
        places = pickle.loads(_part_of(descriptor, *pickle.loads(message)))
        stream, *bulk = [_part_of(descriptor, offset, size) for offset, size in places]
    finally:
        os.close(descriptor)
    return pickle.loads(stream, buffers=bulk)


def _arrive(message: bytes, descriptor: Any) -> Any:
    return unpack(message, descriptor and descriptor.detach())


class Luggage:
    """An argument of a new process, which arrives as `value` unless the process is forked.

    `multiprocessing` writes arguments to a pipe, and waits for ever if they overfill it and the child has died.
    """

    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        # Packed only now, because locks and queues let themselves be pickled only while a process is starting.
        message, descriptor = pack(self.value)
        if descriptor is None:
            return _arrive, (message, None)
        weakref.finalize(self, os.close, descriptor)
        return _arrive, (message, DupFd(descriptor))
