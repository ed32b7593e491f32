"""Making a module's tensor a function of others, which is computed whenever it is read."""

from __future__ import annotations

from _thread import _local

from eagerly import Tensor, no_grad
from eagerly.nn.modules.container import ModuleDict, ModuleList
from eagerly.nn.modules.module import Module
from eagerly.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any, TypeVar

    M = TypeVar("M", bound=Module)

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "transfer_parametrizations_and_params",
    "type_before_parametrizations",
]


class _Cache(_local):
    depth = 0
    values: dict[Module, Tensor]


_cache = _Cache()


class cached:
    """A context in which this thread computes each parametrized tensor once."""

    def __enter__(self) -> None:
        if _cache.depth == 0:
            _cache.values = {}
        _cache.depth += 1

    def __exit__(self, *exception: object) -> None:
        _cache.depth -= 1
        if _cache.depth == 0:
            del _cache.values


def _store(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _require_like(model: Tensor, value: object, source: str, *, shape: bool = True) -> None:
    if not isinstance(value, Tensor):
        raise ValueError(f"{source} must give a tensor, got {type(value).__name__}")
    if value.dtype != model.dtype or (shape and value.shape != model.shape):
        before, after = (f"{tensor.dtype} of shape {tuple(tensor.shape)}" for tensor in (model, value))
        raise ValueError(f"{source} must not change the tensor from {before} to {after}")


def _inverted(parametrization: Module, value: Any) -> Any:
    """A parametrization with no inverse leaves the first value as it is."""
    if not hasattr(parametrization, "right_inverse"):
        return value
    try:
        return parametrization.right_inverse(value)
    except NotImplementedError:
        return value


def _tensors_from_inverse(value: object) -> list[Tensor]:
    tensors: list[Any] = list(value) if isinstance(value, (tuple, list)) else [value]
    if not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise ValueError(f"right_inverse must give a tensor or a sequence of tensors, got {type(value).__name__}")
    return tensors


class ParametrizationList(ModuleList):
    """The functions that make one tensor, and their input: `original`, or `original0`, `original1` and so on."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if len(modules) == 0:
            raise ValueError("a ParametrizationList needs at least one module")
        super().__init__(modules)
        value = before = original.detach()
        with no_grad():
            for module in reversed(modules):
                value = _inverted(module, value)
        tensors = _tensors_from_inverse(value)
        self.unsafe, self.is_tensor, self.ntensors = unsafe, isinstance(value, Tensor), len(tensors)
        self._original_names = ("original",) if self.is_tensor else tuple(f"original{i}" for i in range(len(tensors)))
        if self.is_tensor:
            _require_like(before, value, "right_inverse", shape=False)
        for name, tensor in zip(self._original_names, tensors, strict=True):
            _store(self, name, Parameter(tensor, original.requires_grad) if isinstance(original, Parameter) else tensor)
        if not unsafe:
            _require_like(before, self(), "without unsafe=True, a parametrization")
        if self.is_tensor:  # the same object, so that an optimizer that has it goes on training it
            original.data = value
            self.original = original

    def _originals(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._original_names]

    def right_inverse(self, value: Any) -> None:
        """Sets the originals to those that give `value`."""
        with no_grad():
            for module in reversed(self._modules.values()):
                if not hasattr(module, "right_inverse"):
                    raise RuntimeError(f"the tensor cannot be assigned: {type(module).__name__} has no right_inverse")
                value = module.right_inverse(value)
        tensors = _tensors_from_inverse(value)
        if len(tensors) != self.ntensors:
            raise ValueError(f"right_inverse must give {self.ntensors} tensors, got {len(tensors)}")
        pairs = list(zip(self._originals(), tensors, strict=True))
        for original, tensor in pairs:
            _require_like(original, tensor, "right_inverse", shape=False)
        for original, tensor in pairs:
            original.data = tensor

    def forward(self) -> Any:
        first, *rest = self._modules.values()
        value = first(*self._originals())
        for module in rest:
            value = module(value)
        return value


def _computed(name: str) -> property:
    def get(module: Module) -> Any:
        functions = module.parametrizations._modules[name]
        if _cache.depth == 0:
            return functions()
        if functions not in _cache.values:
            _cache.values[functions] = functions()
        return _cache.values[functions]

    return property(get, lambda module, value: module.parametrizations[name].right_inverse(value))


def _reduce(module: Module, protocol: int) -> tuple[Any, ...]:
    return _blank, (type_before_parametrizations(module), list(module.parametrizations)), module.__getstate__()


def _class_with(base: Any, names: Iterable[str]) -> Any:
    """A change makes a new class, since copies of a module may share the old one."""
    properties = {name: _computed(name) for name in names}
    if not properties:
        return base
    return type(base)(f"Parametrized{base.__name__}", (base,), {**properties, "__reduce_ex__": _reduce})


def _blank(base: type, names: list[str]) -> Any:
    return object.__new__(_class_with(base, names))


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    lists = getattr(module, "parametrizations", None)
    return isinstance(lists, ModuleDict) and (len(lists) > 0 if tensor_name is None else tensor_name in lists)


def type_before_parametrizations(module: Module) -> type:
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def register_parametrization(module: M, tensor_name: str, parametrization: Module, *, unsafe: bool = False) -> M:
    """Makes reading the tensor give `parametrization` of it, after any earlier ones.

    Unless `unsafe`, it must keep the shape and dtype. If it has a `right_inverse`, the tensor can be assigned.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            value = getattr(module, tensor_name)
            _require_like(value, parametrization(value), "without unsafe=True, a parametrization")
            _require_like(value, _inverted(parametrization, value), "without unsafe=True, right_inverse")
        module.parametrizations[tensor_name].append(parametrization).unsafe |= unsafe
        return module
    original = {**module._buffers, **module._parameters}.get(tensor_name)
    if original is None:
        raise ValueError(f"{type(module).__name__} has no parameter or buffer {tensor_name!r} to parametrize")
    functions = ParametrizationList([parametrization], original, unsafe)
    base = type_before_parametrizations(module)
    if not is_parametrized(module):
        module.add_module("parametrizations", ModuleDict())
    module.parametrizations[tensor_name] = functions
    delattr(module, tensor_name)
    module.__class__ = _class_with(base, module.parametrizations)
    return module


def remove_parametrizations(module: M, tensor_name: str, leave_parametrized: bool = True) -> M:
    """Makes the tensor a stored one again, with its computed value or else with its original's."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"{type(module).__name__} has no parametrization of {tensor_name!r}")
    functions = module.parametrizations[tensor_name]
    if functions.is_tensor:
        tensor = functions.original
        if leave_parametrized:
            with no_grad():
                tensor.data = getattr(module, tensor_name)
    elif leave_parametrized:
        tensor = getattr(module, tensor_name).detach()
        if isinstance(functions.original0, Parameter):
            tensor = Parameter(tensor, any(original.requires_grad for original in functions._originals()))
    else:
        raise ValueError(f"{tensor_name!r} is made from several tensors, so leave_parametrized must be True")
    base = type_before_parametrizations(module)
    del module.parametrizations[tensor_name]
    module.__class__ = _class_with(base, module.parametrizations)
    if not module.parametrizations:
        delattr(module, "parametrizations")
    _store(module, tensor_name, tensor)
    return module


def transfer_parametrizations_and_params(from_module: Module, to_module: M, tensor_name: str | None = None) -> M:
    """Makes `to_module` share the parametrizations of `from_module`, and their originals."""
    if not is_parametrized(from_module):
        return to_module
    for name in from_module.parametrizations if tensor_name is None else [tensor_name]:
        functions = from_module.parametrizations[name]
        if not hasattr(to_module, name):
            setattr(to_module, name, Parameter(getattr(from_module, name)))
        for function in functions:
            register_parametrization(to_module, name, function, unsafe=functions.unsafe)
        for original in functions._original_names:
            setattr(to_module.parametrizations[name], original, getattr(functions, original))
    return to_module
