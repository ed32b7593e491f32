"""PyTorch's old spellings: a class for each dtype, `Tensor.type`, and some methods that go with them."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Tensor
from eagerly._layouts import strided

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class tensortype(type):
    """The type of `LongTensor` and the like. Calling one makes a plain CPU tensor, which counts as its instance."""

    dtype: _C.dtype
    layout = strided
    is_cuda = is_sparse = False

    def __call__(cls, *args: Any, **kwargs: Any) -> Tensor:
        return _C_ops.empty(0, dtype=cls.dtype, device="cpu").new(*args, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and instance.dtype is cls.dtype and instance.is_cpu


_CLASSES: dict[_C.dtype, tensortype] = {}


def _tensor_class(name: str, dtype: _C.dtype) -> tensortype:
    _CLASSES[dtype] = tensortype(name, (), {"dtype": dtype, "__module__": "eagerly"})
    return _CLASSES[dtype]


BoolTensor = _tensor_class("BoolTensor", _C.bool)
ByteTensor = _tensor_class("ByteTensor", _C.uint8)
CharTensor = _tensor_class("CharTensor", _C.int8)
ShortTensor = _tensor_class("ShortTensor", _C.int16)
IntTensor = _tensor_class("IntTensor", _C.int32)
LongTensor = _tensor_class("LongTensor", _C.int64)
HalfTensor = _tensor_class("HalfTensor", _C.float16)
BFloat16Tensor = _tensor_class("BFloat16Tensor", _C.bfloat16)
FloatTensor = _tensor_class("FloatTensor", _C.float32)
DoubleTensor = _tensor_class("DoubleTensor", _C.float64)


def _named_type(name: str) -> tuple[str, _C.dtype]:
    package, _, rest = name.partition(".")
    device, _, short = rest.rpartition(".")
    dtypes = {"Tensor": _C.get_default_dtype(), **{cls.__name__: dtype for dtype, cls in _CLASSES.items()}}
    if package not in ("torch", "eagerly") or short not in dtypes:
        raise ValueError(f"invalid type: {name!r}")
    return device or "cpu", dtypes[short]


def _type(self: Tensor, dtype: _C.dtype | type | str | None = None, non_blocking: bool = False, **options: Any) -> Any:
    """The tensor converted to a dtype, a class such as `LongTensor`, or its name. Without one, that name."""
    if dtype is None and not options:
        # Programs compare this with literals, so it keeps PyTorch's prefix.
        return f"torch.{'' if self.is_cpu else self.device.type + '.'}{_CLASSES[self.dtype].__name__}"
    if isinstance(dtype, _C.dtype):
        return self.to(dtype, non_blocking, **options)
    if not isinstance(dtype, (type, str)):
        raise TypeError(f"type(): expected a dtype, a tensor class or its name, got {type(dtype).__name__}")
    device, element = _named_type(dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}")
    return self.to(device, element, non_blocking, **options)


def _new_tensor(
    self: Tensor, data: Any, *, dtype: _C.dtype | None = None, device: _C.device | str | None = None, **options: Any
) -> Tensor:
    """Like `tensor`, with this tensor's dtype and device as the defaults."""
    dtype, device = self.dtype if dtype is None else dtype, self.device if device is None else device
    return _C.tensor(data, dtype=dtype, device=device, **options)


def _as_subclass(self: Tensor, cls: type[Tensor]) -> Tensor:
    """A view of the tensor, with its history, that is an instance of `cls`."""
    return Tensor.__new__(cls, self)


def _reversed(self: Tensor) -> Tensor:
    return self.flip(0) if self.ndim else self


for _name, _member in {
    "type": _type,
    "new_tensor": _new_tensor,
    "as_subclass": _as_subclass,
    "__reversed__": _reversed,
    "__div__": Tensor.__truediv__,
    "__rdiv__": Tensor.__rtruediv__,
}.items():
    setattr(Tensor, _name, _member)
