"""The base class of layers and models."""

from __future__ import annotations

from collections import OrderedDict
from operator import attrgetter

import eagerly
from eagerly import Tensor
from eagerly.nn._loading import IncompatibleKeys, load_tensors
from eagerly.nn.parameter import Parameter, clear_gradients

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Any, TypeVar

    from typing_extensions import Self

    T = TypeVar("T")


class _CallForward(property):
    """Makes `module(x)` go straight to `module.forward(x)`: a Python frame in between would cost more than an op."""

    def __call__(self, module: Module, /, *args: Any, **kwargs: Any) -> Any:
        return module.forward(*args, **kwargs)  # reached by the spelling `Module.__call__(module, x)`


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _present(members: Iterable[tuple[str, T | None]], remove_duplicate: bool) -> Iterator[tuple[str, T]]:
    seen = set()
    for name, member in members:
        if member is not None and not (remove_duplicate and id(member) in seen):
            seen.add(id(member))
            yield name, member


class Module:
    """A tree of parameters, buffers and child modules, with a `forward` method that calling the module runs.

    Each member is an ordinary attribute, so that reading it runs no Python code. The tables `_parameters`, `_buffers`
    and `_modules` list the members again, in order; assignment and `del` keep them in step.
    """

    training: bool
    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Module | None]
    _non_persistent_buffers_set: set[str]

    __call__: Callable[..., Any] = _CallForward(attrgetter("forward"))

    if TYPE_CHECKING:
        forward: Callable[..., Any]

        def __getattr__(self, name: str) -> Any: ...

    else:

        def forward(self, *args, **kwargs):
            raise NotImplementedError(f"{type(self).__name__} does not define forward()")

    def __init__(self) -> None:
        vars(self).update(training=True, _parameters={}, _buffers={}, _modules={}, _non_persistent_buffers_set=set())

    def _register(self, table: str, kind: type, name: str, value: object) -> None:
        if not isinstance(name, str):
            raise TypeError(f"the name of a {kind.__name__} must be a string, got {type(name).__name__}")
        members = vars(self).get(table)
        if members is None:
            raise AttributeError(f"cannot assign {name!r} before Module.__init__() has run; call super().__init__()")
        if not name or "." in name:
            raise KeyError(f"the name of a {kind.__name__} cannot be empty or contain '.', got {name!r}")
        if name not in members and hasattr(self, name):
            raise KeyError(f"{type(self).__name__} already has an attribute {name!r}")
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"{name!r} must be a {kind.__name__} or None, got {type(value).__name__}")
        members[name] = vars(self)[name] = value

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        if isinstance(param, Parameter) and param.grad_fn is not None:
            raise ValueError(f"parameter {name!r} must be a leaf, but it is the result of {param.grad_fn.name()}")
        self._register("_parameters", Parameter, name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds a tensor that is converted with the module but not trained. `state_dict` has it if it is persistent."""
        self._register("_buffers", Tensor, name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        self._register("_modules", Module, name, module)

    register_module = add_module

    def __setattr__(self, name: str, value: object) -> None:
        attributes = vars(self)
        table = next((key for key in ("_parameters", "_modules", "_buffers") if name in attributes.get(key, ())), None)
        if isinstance(value, Parameter) or table == "_parameters":
            if table != "_parameters" and name in attributes:
                delattr(self, name)
            self.register_parameter(name, value)  # type: ignore[arg-type]
        elif isinstance(value, Module) or table == "_modules":
            if table != "_modules" and name in attributes:
                delattr(self, name)
            self.add_module(name, value)  # type: ignore[arg-type]
        elif table == "_buffers":
            self._register(table, Tensor, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        for table in ("_parameters", "_modules", "_buffers"):
            vars(self).get(table, {}).pop(name, None)
        vars(self).get("_non_persistent_buffers_set", set()).discard(name)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return _present(self._modules.items(), remove_duplicate=True)

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in _present(self._modules.items(), remove_duplicate=False):
            yield from child.named_modules(memo, _join(prefix, name), remove_duplicate)

    def _named_tensors(self, table: str, prefix: str, recurse: bool, unique: bool) -> Iterator[tuple[str, Any]]:
        owners = self.named_modules(None, prefix, unique) if recurse else [(prefix, self)]
        members = ((_join(path, name), t) for path, owner in owners for name, t in getattr(owner, table).items())
        return _present(members, unique)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return self._named_tensors("_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return self._named_tensors("_buffers", prefix, recurse, remove_duplicate)

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Calls `fn` on every module of the tree, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        if not isinstance(mode, bool):
            raise ValueError(f"train: mode must be True or False, got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        clear_gradients(self.parameters(), set_to_none)

    def to(
        self,
        device: eagerly.device | str | eagerly.dtype | Tensor | None = None,
        dtype: eagerly.dtype | None = None,
        non_blocking: bool = False,
    ) -> Self:
        """Moves every member to `device` and converts the floating-point ones to `dtype`.

        The first argument may instead be the dtype, or a tensor to take both from. Parameters keep their identity.
        """
        if isinstance(device, (Tensor, eagerly.dtype)):
            if dtype is not None:
                raise TypeError("Module.to: got two dtypes")
            device, dtype = (device.device, device.dtype) if isinstance(device, Tensor) else (None, device)
        if dtype is not None and not (isinstance(dtype, eagerly.dtype) and dtype.is_floating_point):
            raise TypeError(f"Module.to: dtype must be a floating-point dtype, got {dtype!r}")
        target = None if device is None else eagerly.device(device)

        def convert(tensor: Tensor) -> Tensor:
            return tensor.to(
                device=target, dtype=dtype if tensor.is_floating_point() else None, non_blocking=non_blocking
            )

        with eagerly.no_grad():
            for parameter in self.parameters():
                grad, parameter.grad = parameter.grad, None
                parameter.data = convert(parameter)
                parameter.grad = None if grad is None else convert(grad)
        for module in self.modules():
            for name, buffer in list(module.named_buffers(recurse=False, remove_duplicate=False)):
                setattr(module, name, convert(buffer))
        return self

    def cpu(self) -> Self:
        return self.to("cpu")

    def float(self) -> Self:
        return self.to(eagerly.float32)

    def double(self) -> Self:
        return self.to(eagerly.float64)

    def half(self) -> Self:
        return self.to(eagerly.float16)

    def bfloat16(self) -> Self:
        return self.to(eagerly.bfloat16)

    def _persistent_tensors(self, prefix: str = "") -> Iterator[tuple[str, Module, str]]:
        """Each key of the state dict, with the module that holds the tensor and its name there."""
        for path, module in self.named_modules(remove_duplicate=False):
            for name, tensor in (module._parameters | module._buffers).items():
                if tensor is not None and name not in module._non_persistent_buffers_set:
                    yield prefix + _join(path, name), module, name

    def state_dict(
        self, *, destination: dict[str, Tensor] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Tensor]:
        """The parameters and persistent buffers by dotted name. They share their elements with the module's."""
        state = OrderedDict() if destination is None else destination
        for key, module, name in self._persistent_tensors(prefix):
            state[key] = getattr(module, name) if keep_vars else getattr(module, name).detach()
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Tensor], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Copies the values in, or with `assign` takes the tensors themselves. A rejected dict changes nothing."""
        return load_tensors(self, state_dict, strict, assign)

    def extra_repr(self) -> str:
        """The settings that `repr` shows between the parentheses."""
        return ""

    def __repr__(self) -> str:
        name, settings = type(self).__name__, self.extra_repr()
        if not self._modules and "\n" not in settings:
            return f"{name}({settings})"
        entries = ([settings] if settings else []) + [f"({key}): {child!r}" for key, child in self._modules.items()]
        return "\n".join([f"{name}(", *entries]).replace("\n", "\n  ") + "\n)"
