"""The memory that a tensor shares with its views, as bytes. Importing this module adds `Tensor.untyped_storage`."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Iterator, Sequence
    from typing import Any


class UntypedStorage:
    """A run of bytes on a device: as many uninitialised ones as an int says, or those of a sequence."""

    def __init__(self, contents: int | Sequence[int] = 0, /, *, device: _C.device | str | None = None) -> None:
        if not hasattr(contents, "__iter__"):
            self._bytes = _C_ops.empty(contents, dtype=_C.uint8, device=device or "cpu")
        else:
            self._bytes = _C.tensor(list(contents), dtype=_C.uint8, device=device or "cpu")

    @classmethod
    def _over(cls, bytes: Tensor) -> UntypedStorage:
        storage = cls.__new__(cls)
        storage._bytes = bytes
        return storage

    @classmethod
    def from_file(cls, filename: str | os.PathLike[str], shared: bool = False, nbytes: int = 0) -> UntypedStorage:
        """The first `nbytes` of a file, mapped into memory. Writes reach the file only if it is `shared`."""
        import mmap

        if nbytes == 0:
            return cls()
        try:
            with open(filename, "r+b" if shared else "rb") as file:
                mapped = mmap.mmap(file.fileno(), nbytes, access=mmap.ACCESS_WRITE if shared else mmap.ACCESS_COPY)
        except (OSError, ValueError, OverflowError) as error:
            raise RuntimeError(f"from_file: cannot map {nbytes} bytes of {filename}: {error}") from error
        return cls._over(_C.share_buffer(memoryview(mapped), _C.uint8))

    @property
    def device(self) -> _C.device:
        return self._bytes.device

    @property
    def _cdata(self) -> int:
        """The same for all storages of the same memory, on any device."""
        return _C.storage_identity(self._bytes)

    def data_ptr(self) -> int:
        return self._bytes.data_ptr()

    def nbytes(self) -> int:
        return self._bytes.numel()

    size = __len__ = nbytes

    def element_size(self) -> int:
        return 1

    def tolist(self) -> list[int]:
        values: list[int] = self._bytes.tolist()
        return values

    def clone(self) -> UntypedStorage:
        return self._over(self._bytes.clone())

    def untyped(self) -> UntypedStorage:
        return self

    def to(self, *, device: _C.device | str | int, non_blocking: bool = False) -> UntypedStorage:
        moved = self._bytes.to(_C.device(device), non_blocking=non_blocking)
        return self if moved is self._bytes else self._over(moved)

    def cpu(self) -> UntypedStorage:
        return self.to(device="cpu")

    def cuda(self, device: _C.device | str | int | None = None, non_blocking: bool = False) -> UntypedStorage:
        moved = self._bytes.cuda(device, non_blocking)
        return self if moved is self._bytes else self._over(moved)

    def copy_(self, source: UntypedStorage, non_blocking: bool = False) -> UntypedStorage:
        if len(source) != len(self):
            raise RuntimeError(f"copy_: a storage of {len(self)} bytes cannot take {len(source)}")
        self._bytes.copy_(source._bytes, non_blocking)
        return self

    def fill_(self, value: int) -> UntypedStorage:
        self._bytes.fill_(value)
        return self

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._bytes[index].item()
        if index.step not in (None, 1):
            raise RuntimeError(f"a slice of a storage must have the step 1, got {index.step}")
        return self._over(self._bytes[index])

    def __setitem__(self, index: int | slice, value: int) -> None:
        self._bytes[index] = value

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    def __repr__(self) -> str:
        return f"[eagerly.storage.UntypedStorage(device={self.device}) of size {len(self)}]"

    def _as_vector(self, dtype: _C.dtype) -> Tensor:
        """As many whole elements as it holds."""
        count = len(self) // dtype.itemsize
        if self._bytes.storage_offset() % dtype.itemsize:
            raise RuntimeError(f"this slice of a storage is not aligned for {dtype}; clone() it")
        return self._bytes[: count * dtype.itemsize].view(dtype)


def _untyped_storage(self: Tensor) -> UntypedStorage:
    return UntypedStorage._over(_C.storage_bytes(self))


Tensor.untyped_storage = _untyped_storage  # type: ignore[method-assign]
