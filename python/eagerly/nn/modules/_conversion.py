"""The part of `Module` that moves and converts its tensors, one at a time so that no second model is ever alive."""

from __future__ import annotations

from _weakref import ref

import eagerly
from eagerly import Tensor
from eagerly.nn.modules._tables import MemberTable
from eagerly.nn.modules._tree import Tree
from eagerly.nn.parameter import is_lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from typing_extensions import Self

    Device = eagerly.device | str | int | None


class _Converter:
    """A function on tensors that remembers its work throughout a tree, so that what was tied stays tied."""

    def __init__(self, fn: Callable[[Tensor], Tensor]) -> None:
        self._fn = fn
        self._parameters: dict[int, Tensor] = {}
        self._buffers: dict[int, tuple[ref[Tensor], Tensor]] = {}  # weakly, so that each old one is freed at once

    def __call__(self, tensor: Tensor) -> Tensor:
        return self._fn(tensor)

    def convert_in_place(self, parameter: Tensor) -> None:
        if id(parameter) in self._parameters:
            return
        self._parameters[id(parameter)] = parameter
        tensors = [parameter] if not parameter.is_leaf or parameter.grad is None else [parameter, parameter.grad]
        with eagerly.no_grad():
            # Both are converted before either changes, so that a failure leaves them matching.
            for tensor, converted in zip(tensors, [self._fn(tensor) for tensor in tensors], strict=True):
                if converted is not tensor:
                    tensor.data = converted

    def replacement(self, buffer: Tensor) -> Tensor:
        if is_lazy(buffer) or id(buffer) in self._parameters:
            self.convert_in_place(buffer)
            return buffer
        if id(buffer) not in self._buffers or self._buffers[id(buffer)][0]() is not buffer:
            converted = self._fn(buffer)
            self._buffers[id(buffer)] = ref(buffer), converted
            self._buffers[id(converted)] = ref(converted), converted
        return self._buffers[id(buffer)][1]


def _parse_to(*args: Any, tensor: Tensor | None = None, **kwargs: Any) -> tuple[Any, Any, bool, Any]:
    def by_name(
        device: Device = None, dtype: Any = None, non_blocking: bool = False, *, memory_format: Any = None
    ) -> tuple[Any, Any, bool, Any]:
        if dtype is not None and not (isinstance(dtype, eagerly.dtype) and dtype.is_floating_point):
            raise TypeError(f"Module.to: dtype must be a floating-point dtype, got {dtype!r}")
        return None if device is None else eagerly.device(device), dtype, non_blocking, memory_format

    by_name.__qualname__ = "Module.to"  # for the interpreter's messages about arguments
    given: tuple[Any, ...] = args if tensor is None else (tensor, *args)
    first, *rest = given or (None,)
    if not isinstance(first, (Tensor, eagerly.dtype)):
        return by_name(*args, **kwargs)
    if rest and not isinstance(rest[0], bool):
        raise TypeError(f"Module.to: only non_blocking can follow a dtype or a tensor, got {rest[0]!r}")
    device, dtype = (first.device, first.dtype) if isinstance(first, Tensor) else (None, first)
    return by_name(device, dtype, *rest, **kwargs)


class Converting(Tree):
    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Replaces each tensor by `fn` of it. Parameters and their gradients keep their identity."""
        converter = fn if isinstance(fn, _Converter) else _Converter(fn)
        if recurse:
            for child in self.children():
                child._apply(converter)
        for parameter in self._parameters.values():
            if parameter is not None:
                converter.convert_in_place(parameter)
        buffers = MemberTable.of(self, "_buffers")
        for name in buffers:
            if buffers[name] is not None:
                buffers[name] = converter.replacement(buffers[name])
        return self

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Takes the arguments of `Tensor.to`, but for `copy`.

        The dtype applies to floating-point tensors, and the memory format to those of 4 or 5 dimensions.
        """
        device, dtype, non_blocking, memory_format = _parse_to(*args, **kwargs)

        def convert(tensor: Tensor) -> Tensor:
            layout = memory_format if tensor.ndim in (4, 5) else None
            return tensor.to(device, dtype if tensor.is_floating_point() else None, non_blocking, memory_format=layout)

        return self._apply(convert)

    def to_empty(self, *, device: Device, recurse: bool = True) -> Self:
        """Gives each tensor new, uninitialised elements on `device`."""
        return self._apply(lambda tensor: eagerly.empty_like(tensor, device=device), recurse=recurse)

    def _to_device_of_type(self, kind: str, device: Device) -> Self:
        target = eagerly.device(kind, device) if isinstance(device, int | None) else eagerly.device(device)
        if target.type != kind:
            raise RuntimeError(f"Module.{kind}: the device must be of the type {kind}, got {target}")
        return self._apply(lambda tensor: tensor.to(target))

    def cpu(self) -> Self:
        return self._to_device_of_type("cpu", None)

    def cuda(self, device: Device = None) -> Self:
        return self._to_device_of_type("cuda", device)

    def xpu(self, device: Device = None) -> Self:
        return self._to_device_of_type("xpu", device)

    def ipu(self, device: Device = None) -> Self:
        return self._to_device_of_type("ipu", device)

    def mtia(self, device: Device = None) -> Self:
        return self._to_device_of_type("mtia", device)

    def share_memory(self) -> Self:
        raise NotImplementedError("Module.share_memory: tensors cannot be shared between processes; send copies")

    def _to_floating(self, dtype: eagerly.dtype) -> Self:
        return self._apply(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)

    def type(self, dst_type: Any) -> Self:
        """Converts every tensor, also those of integers."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def float(self) -> Self:
        return self._to_floating(eagerly.float32)

    def double(self) -> Self:
        return self._to_floating(eagerly.float64)

    def half(self) -> Self:
        return self._to_floating(eagerly.float16)

    def bfloat16(self) -> Self:
        return self._to_floating(eagerly.bfloat16)
