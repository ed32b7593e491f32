"""Tensors over the memory of other libraries' arrays and of Python's buffers. Importing this adds `__dlpack__`."""

from __future__ import annotations

import sys

from eagerly import _C
from eagerly._C import Tensor
from eagerly.storage import UntypedStorage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DLPACK_VERSION = (1, 0)
_DLPACK_HOST = (1, 0)  # the device type kDLCPU, and its index

# By a buffer's format, as the struct module spells it. The signed integers go by their size.
_BUFFER_DTYPES = {"?": _C.bool, "B": _C.uint8, "c": _C.uint8, "e": _C.float16, "f": _C.float32, "d": _C.float64}
_SIGNED_DTYPES = {1: _C.int8, 2: _C.int16, 4: _C.int32, 8: _C.int64}


def _dlpack_device(self: Tensor) -> tuple[int, int]:
    if not self.is_cpu:
        raise ValueError(f"DLPack has no device type for {self.device}")
    return _DLPACK_HOST


def _dlpack(
    self: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule over the tensor's memory, for another library's `from_dlpack`."""
    if self.requires_grad:
        raise BufferError("a tensor that requires grad cannot be exported; use tensor.detach()")
    if stream not in (None, -1):
        raise ValueError(f"host memory has no streams, got the stream {stream!r}")
    if dl_device is not None and tuple(dl_device) != _DLPACK_HOST:
        raise BufferError(f"a tensor can be exported only to the host, not to DLPack's device {dl_device}")
    exported = self.cpu() if dl_device is not None and copy is not False else self
    if copy and exported is self:
        exported = self.clone()
    return _C.to_dlpack(exported, max_version is not None and max_version[0] >= 1, exported is not self)


def to_dlpack(tensor: Tensor) -> Any:
    """A capsule of the kind that DLPack had before version 1, over the tensor's memory. It can be used once."""
    return _C.to_dlpack(tensor, False, False)


def _import_array(array: Any, copy: bool | None, to_host: bool) -> tuple[Tensor, bool]:
    """A tensor over what the producer exports, and whether that is known to be a copy."""
    options: dict[str, Any] = {"max_version": _DLPACK_VERSION, **({"dl_device": _DLPACK_HOST} if to_host else {})}
    try:
        capsule = array.__dlpack__(**options, copy=copy)
    except TypeError:  # a producer from before DLPack 1
        return _C.from_dlpack(array.__dlpack__()), False
    try:
        return _C.from_dlpack(capsule), bool(copy)
    except BufferError:
        if copy is not None:
            raise
    # The producer's copy will have neither negative strides nor a misaligned address.
    return _C.from_dlpack(array.__dlpack__(**options, copy=True)), True


def from_dlpack(ext_tensor: Any, *, device: _C.device | str | None = None, copy: bool | None = None) -> Tensor:
    """A tensor over the memory of an array or a capsule. It is a copy if `copy` asks, or is None and it has to be."""
    if hasattr(ext_tensor, "__dlpack__"):
        tensor, is_copy = _import_array(ext_tensor, copy, to_host=device is not None)
    else:
        tensor, is_copy = _C.from_dlpack(ext_tensor), False
    return _convert("from_dlpack", tensor, None, device, None if is_copy else copy)


def frombuffer(
    buffer: Any, *, dtype: _C.dtype, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """A vector of `count` elements (all, if negative) over a buffer's memory, from the byte at `offset`."""
    try:
        data = memoryview(buffer).cast("B")
    except TypeError:
        raise ValueError(f"frombuffer: expected a contiguous buffer, got {type(buffer).__name__}") from None
    size = _C.promote_types(dtype, dtype).itemsize
    if count == 0 or not 0 <= offset < len(data):
        raise ValueError(f"frombuffer: no elements, with {len(data)} bytes, the offset {offset} and the count {count}")
    left = len(data) - offset
    if left % size if count < 0 else count * size > left:
        wanted = "a whole number of" if count < 0 else count
        raise ValueError(f"frombuffer: the {left} bytes after the offset do not hold {wanted} elements of {dtype}")
    end = None if count < 0 else offset + count * size
    return _C.share_buffer(data[offset:end], dtype).requires_grad_(requires_grad)


def _buffer_dtype(view: memoryview) -> _C.dtype:
    code = view.format.lstrip("@=" + ("<" if sys.byteorder == "little" else ">"))
    dtype = _SIGNED_DTYPES[view.itemsize] if code in tuple("bhilqn") else _BUFFER_DTYPES.get(code)
    if dtype is None:
        raise TypeError(f"asarray: there is no dtype for a buffer of the format {view.format!r}; pass one")
    return dtype


def _share(data: Any, dtype: _C.dtype | None, copy: bool | None) -> Tensor | None:
    """A tensor over the memory of `data`, or None if it has none that a tensor can use."""
    if isinstance(data, Tensor):
        return data
    if isinstance(data, UntypedStorage):
        return data._as_vector(dtype or _C.uint8)
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(data, (numpy.ndarray, numpy.generic)):
        try:
            return _C.from_numpy(data) if isinstance(data, numpy.ndarray) else None
        except ValueError:
            return None
    if hasattr(data, "__dlpack__") or type(data).__name__ == "PyCapsule":
        return from_dlpack(data, copy=False if copy is False else None)
    try:
        view = memoryview(data)
    except TypeError:
        return None
    return frombuffer(view, dtype=_buffer_dtype(view) if dtype is None else dtype)


def _convert(
    function: str, tensor: Tensor, dtype: _C.dtype | None, device: _C.device | str | None, copy: bool | None
) -> Tensor:
    result = tensor.to(device=device, dtype=dtype, copy=bool(copy))
    if copy is False and result is not tensor:
        wanted = f"{result.dtype} on {result.device}"
        raise ValueError(f"{function}: {tensor.dtype} on {tensor.device} cannot become {wanted} without a copy")
    return result


def asarray(
    obj: Any,
    *,
    dtype: _C.dtype | None = None,
    device: _C.device | str | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """A tensor from a tensor, an array, a DLPack capsule, a buffer or numbers, sharing memory where it can.

    A buffer's bytes are read as `dtype`; everything else is converted to it.
    """
    if device is None:
        device = _C.chosen_default_device()
    shared = _share(obj, dtype, copy)
    if shared is not None:
        result = _convert("asarray", shared, dtype, device, copy)
    elif copy is False:
        raise ValueError(f"asarray: this {type(obj).__name__} cannot become a tensor without a copy")
    else:
        result = _C.tensor(obj, dtype=dtype, device=device)
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.detach().requires_grad_(requires_grad)


for _name, _member in {"__dlpack__": _dlpack, "__dlpack_device__": _dlpack_device}.items():
    setattr(Tensor, _name, _member)
