"""The tensors that a module registers when they are assigned to it."""

from __future__ import annotations

import eagerly
from eagerly import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any, NoReturn

    from typing_extensions import Self


def _data_for(cls: type, data: Tensor | None) -> Tensor:
    if data is not None and not isinstance(data, Tensor):
        raise TypeError(f"{cls.__name__}: data must be a tensor, got {type(data).__name__}")
    return Tensor() if data is None else data


class Parameter(Tensor):
    """A leaf that shares the elements of `data`, and that a module registers when it is assigned as an attribute."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        return Tensor._make_subclass(cls, _data_for(cls, data), requires_grad)


class Buffer(Tensor):
    """A tensor that shares the elements of `data`, and that a module registers as a buffer when it is assigned."""

    persistent = True

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        data = _data_for(cls, data)
        buffer = Tensor._make_subclass(cls, data, data.requires_grad)
        buffer.persistent = persistent
        return buffer

    def __repr__(self) -> str:
        return repr(Tensor._make_subclass(Tensor, self, self.requires_grad))


# What converting a module needs, and what says nothing of the shape.
_USABLE_WHEN_LAZY = frozenset(
    {"to", "type", "cpu", "cuda", "float", "double", "half", "bfloat16", "is_floating_point", "is_complex"}
    | {"requires_grad_", "get_device", "register_hook", "register_post_accumulate_grad_hook"}
)


class UninitializedTensorMixin:
    """A tensor that has a dtype and a device but no shape, until `materialize` turns it into an ordinary one."""

    cls_to_become: type[Tensor]

    def materialize(
        self: Any, shape: Sequence[int], device: eagerly.device | str | None = None, dtype: eagerly.dtype | None = None
    ) -> None:
        """Allocates the elements without filling them. The object stays the same, so an optimizer may hold it."""
        self.data = self.data.new_empty(shape, device=device, dtype=dtype)
        self.__class__ = self.cls_to_become

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise ValueError(f"an {type(self).__name__} has no elements yet; first call its module or load a state dict")

    __getitem__ = __setitem__ = __iter__ = __len__ = __neg__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __matmul__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rmatmul__ = __rpow__ = _refuse

    def __getattribute__(self, name: str) -> Any:
        if name == "shape":
            raise RuntimeError(f"an {type(self).__name__} has no shape yet; first call its module or load a state dict")
        if not name.startswith("_") and name not in _USABLE_WHEN_LAZY and callable(getattr(Tensor, name, None)):
            return self._refuse
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce_ex__(self: Any, protocol: object) -> tuple[Any, ...]:
        return type(self), (self.requires_grad, str(self.device), self.dtype), vars(self)

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        copy = type(self)(self.requires_grad, self.device, self.dtype)
        vars(copy).update(vars(self))
        return copy


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    cls_to_become = Parameter

    def __new__(
        cls, requires_grad: bool = True, device: eagerly.device | str | None = None, dtype: eagerly.dtype | None = None
    ) -> Self:
        return super().__new__(cls, eagerly.empty(0, device=device, dtype=dtype), requires_grad)


class UninitializedBuffer(UninitializedTensorMixin, Buffer):
    cls_to_become = Buffer

    def __new__(
        cls,
        requires_grad: bool = False,
        device: eagerly.device | str | None = None,
        dtype: eagerly.dtype | None = None,
        persistent: bool = True,
    ) -> Self:
        data = eagerly.empty(0, device=device, dtype=dtype, requires_grad=requires_grad)
        return super().__new__(cls, data, persistent=persistent)


def is_lazy(param: object) -> bool:
    return isinstance(param, UninitializedTensorMixin)


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    """The work of a module's or an optimizer's `zero_grad`."""
    for parameter in parameters:
        if set_to_none:
            parameter.grad = None
        elif (grad := parameter.grad) is not None:
            if grad.requires_grad:
                grad = parameter.grad = grad.detach()
            grad.zero_()
