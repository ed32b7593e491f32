"""The methods that change a tensor's shape or elements in place. Importing this module adds them to the type."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Tensor
from eagerly.storage import UntypedStorage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


def _in_place(name: str) -> Callable[..., Tensor]:
    view = getattr(Tensor, name[:-1])

    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return _C.become_view(name, self, lambda: view(self, *args, **kwargs))

    method.__name__, method.__qualname__ = name, f"Tensor.{name}"
    method.__doc__ = f"Makes this tensor what `{name[:-1]}` would return."
    return method


def _resize_like(caller: str, self: Tensor, model: Tensor, memory_format: Any) -> Tensor:
    if memory_format is None:
        return _C.resize(caller, self, model.shape)
    strides = _C_ops.empty_like(model, device="meta", memory_format=memory_format).stride()
    return _C.resize(caller, self, model.shape).as_strided_(model.shape, strides)


def resize_(self: Tensor, *sizes: Any, size: Sequence[int] | None = None, memory_format: Any = None) -> Tensor:
    """Reads the storage, from this tensor's offset on, as a contiguous tensor. Any new elements are uninitialised."""
    if (size is None) == (not sizes):
        raise TypeError("resize_() takes one size, as several ints or as a sequence")
    if size is None:
        size = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], (tuple, list)) else sizes
    if memory_format is None:
        return _C.resize("resize_", self, tuple(size))
    return _resize_like("resize_", self, _C_ops.empty(size, device="meta"), memory_format)


def resize_as_(self: Tensor, the_template: Tensor, *, memory_format: Any = None) -> Tensor:
    """`resize_` to the shape of another tensor."""
    if not isinstance(the_template, Tensor):
        raise TypeError(f"resize_as_(): the argument must be a Tensor, not {type(the_template).__name__}")
    return _resize_like("resize_as_", self, the_template, memory_format)


def set_(
    self: Tensor,
    source: Tensor | UntypedStorage | None = None,
    storage_offset: int | None = None,
    size: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
) -> Tensor:
    """Makes this tensor share the elements of `source`, or a strided part of them; without one, it becomes empty."""
    if isinstance(source, UntypedStorage):
        source = source._as_vector(self.dtype)
    if not isinstance(source, Tensor | None):
        raise TypeError(f"set_(): source must be a Tensor or a storage, not {type(source).__name__}")
    if storage_offset is None and size is None and stride is None:
        return _C.share_elements("set_", self, self.new_empty(0) if source is None else source)
    if source is None or storage_offset is None or size is None:
        raise TypeError("set_() takes a source alone, or with a storage_offset, a size and optionally a stride")
    if not source.is_contiguous():
        raise RuntimeError("set_: a tensor that is used as storage must be contiguous")
    strides = stride or source.new_empty(size, device="meta").stride()
    return _C.share_elements("set_", self, source.as_strided(size, strides, source.storage_offset() + storage_offset))


for _name in ("squeeze_", "unsqueeze_", "t_", "transpose_", "swapaxes_", "swapdims_", "as_strided_"):
    setattr(Tensor, _name, _in_place(_name))
for _method in (resize_, resize_as_, set_):
    setattr(Tensor, _method.__name__, _method)
