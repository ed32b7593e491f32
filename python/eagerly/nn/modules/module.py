"""The base class of layers and models, and the hooks that apply to all of them."""

from __future__ import annotations

from eagerly.nn.modules._conversion import Converting
from eagerly.nn.modules._hooks import GLOBAL_HOOKS, Calling
from eagerly.nn.modules._loading import IncompatibleKeys
from eagerly.nn.modules._state import Stateful
from eagerly.nn.modules._tables import MEMBER_TABLES, HookTable, MadeAtFirstUse, MemberTable
from eagerly.nn.modules._tree import REGISTRATION_HOOKS, Tree
from eagerly.nn.parameter import Buffer, Parameter, clear_gradients
from eagerly.utils.hooks import RemovableHandle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from typing_extensions import Self

    Hook = Callable[..., Any]

_MEMBER_TYPES = (Parameter, Tree, Buffer)


class Module(Converting, Stateful, Calling):
    """A tree of parameters, buffers and child modules, with a `forward` method that calling the module runs."""

    training: bool
    call_super_init = False  # whether `__init__` goes on to the classes after Module among a subclass's bases
    dump_patches = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if (args or kwargs) and not self.call_super_init:
            raise TypeError(f"{type(self).__name__}.__init__() passed arguments to Module.__init__(), which takes none")
        vars(self).update(training=True, _non_persistent_buffers_set=set())
        for table in MEMBER_TABLES:
            self._replace_table(table, ())
        if self.call_super_init:
            super().__init__(*args, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        attributes = self.__dict__
        if (
            isinstance(value, _MEMBER_TYPES)
            or name in attributes.get("_buffers", ())
            or name in attributes.get("_parameters", ())
            or name in attributes.get("_modules", ())
        ):
            self._assign_member(name, value)
        elif name not in _TABLES:
            super().__setattr__(name, value)
        elif name in MEMBER_TABLES:
            self._replace_table(name, value)
        else:
            HookTable.adopt(self, name, value)
            self._note_hooks()

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _non_persistent_buffers_set=set(state.get("_non_persistent_buffers_set", ())))
        for name in _TABLES.intersection(state):
            (MemberTable if name in MEMBER_TABLES else HookTable).adopt(self, name, state[name])
        self._note_hooks()

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not name[:1].isdigit()]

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
        if self._modules:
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

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing: every op runs eagerly."""

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """The settings that `repr` shows between the parentheses."""
        return ""

    def _describe_children(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        name, settings, children = self._get_name(), self.extra_repr(), self._describe_children()
        if not children and "\n" not in settings:
            return f"{name}({settings})"
        return "\n".join([f"{name}(", *([settings] if settings else []), *children]).replace("\n", "\n  ") + "\n)"


_TABLES = frozenset(MEMBER_TABLES).union(
    name for base in Module.__mro__ for name, value in vars(base).items() if isinstance(value, MadeAtFirstUse)
)


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """Adds a hook to every module. Such hooks run before a module's own, and slow every call while any is there."""
    return GLOBAL_HOOKS.register_forward_pre_hook(hook)


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    return GLOBAL_HOOKS.register_forward_hook(hook, with_kwargs=with_kwargs, always_call=always_call)


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    return GLOBAL_HOOKS.register_full_backward_pre_hook(hook)


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    return GLOBAL_HOOKS.register_full_backward_hook(hook)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    return GLOBAL_HOOKS.register_backward_hook(hook)


def _add_registration_hook(table: str, hook: Hook) -> RemovableHandle:
    handle = RemovableHandle(REGISTRATION_HOOKS[table])
    REGISTRATION_HOOKS[table][handle.id] = hook
    return handle


def register_module_parameter_registration_hook(hook: Hook) -> RemovableHandle:
    """`hook(module, name, parameter)` runs whenever a module is given a parameter, and may return a replacement."""
    return _add_registration_hook("_parameters", hook)


def register_module_buffer_registration_hook(hook: Hook) -> RemovableHandle:
    return _add_registration_hook("_buffers", hook)


def register_module_module_registration_hook(hook: Hook) -> RemovableHandle:
    return _add_registration_hook("_modules", hook)


# Libraries import these by PyTorch's private names.
_IncompatibleKeys = IncompatibleKeys
_global_forward_pre_hooks, _global_forward_hooks = GLOBAL_HOOKS._forward_pre_hooks, GLOBAL_HOOKS._forward_hooks
_global_backward_pre_hooks, _global_backward_hooks = GLOBAL_HOOKS._backward_pre_hooks, GLOBAL_HOOKS._backward_hooks
