"""The part of `Module` that calls `forward`, with the hooks around it if there are any."""

from __future__ import annotations

from eagerly._C import ModuleBase, is_grad_enabled
from eagerly.nn.modules._tables import HookTable, MadeAtFirstUse
from eagerly.utils.hooks import RemovableHandle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Hook = Callable[..., Any]

_CALL_TABLES = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


def add_hook(owner: HookOwner, table: str, hook: Hook, prepend: bool = False, **options: bool) -> RemovableHandle:
    """Each option that is set marks the hook in the table that bears its name."""
    if not callable(hook):
        raise TypeError(f"a hook must be callable, got {type(hook).__name__}")
    hooks = HookTable.of(owner, table)
    marks = [HookTable.of(owner, f"{table}_{option}") for option, is_set in options.items() if is_set]
    handle = RemovableHandle(hooks, extra_dict=marks)
    for marked in marks:
        marked[handle.id] = True
    hooks[handle.id] = hook
    hooks.move_to_end(handle.id, last=not prepend)
    return handle


def _add_backward_hook(owner: HookOwner, hook: Hook, prepend: bool, is_full: bool) -> RemovableHandle:
    if owner._backward_hooks and owner._is_full_backward_hook is (not is_full):
        raise RuntimeError("register_backward_hook and register_full_backward_hook cannot be used together")
    owner._is_full_backward_hook = is_full
    return add_hook(owner, "_backward_hooks", hook, prepend)


class HookOwner:
    """The hooks of one module, or those of all."""

    _forward_pre_hooks = MadeAtFirstUse()
    _forward_pre_hooks_with_kwargs = MadeAtFirstUse()
    _forward_hooks = MadeAtFirstUse()
    _forward_hooks_with_kwargs = MadeAtFirstUse()
    _forward_hooks_always_called = MadeAtFirstUse()
    _backward_pre_hooks = MadeAtFirstUse()
    _backward_hooks = MadeAtFirstUse()
    _is_full_backward_hook: bool | None = None

    def _has_call_hooks(self) -> bool:
        return any(map(vars(self).get, _CALL_TABLES))

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """`hook(module, args)` may return new arguments; `hook(module, args, kwargs)` may return both."""
        return add_hook(self, "_forward_pre_hooks", hook, prepend, with_kwargs=with_kwargs)

    def register_forward_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """`hook(module, args, output)` or `hook(module, args, kwargs, output)` may return a new output."""
        return add_hook(self, "_forward_hooks", hook, prepend, with_kwargs=with_kwargs, always_called=always_call)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(module, grad_output)` may return a new `grad_output`."""
        return add_hook(self, "_backward_pre_hooks", hook, prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(module, grad_input, grad_output)` may return a new `grad_input`."""
        return _add_backward_hook(self, hook, prepend, is_full=True)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """The old kind of hook, whose gradients are those of the module's last op."""
        return _add_backward_hook(self, hook, prepend=False, is_full=False)


class _GlobalHooks(HookOwner):
    def _note_hooks(self) -> None:
        if Calling._is_hooked != self._has_call_hooks():  # a write to a class drops the interpreter's caches for it
            Calling._is_hooked = not Calling._is_hooked


GLOBAL_HOOKS = _GlobalHooks()


class _Call:
    """One call of a hooked module. It holds the latest arguments and output, for the hooks that run on failure."""

    __slots__ = ("args", "finished", "kwargs", "module", "output", "owners")

    def __init__(self, module: Calling, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args, self.kwargs = module, args, kwargs
        self.output: Any = None
        self.owners = (GLOBAL_HOOKS, module) if Calling._is_hooked else (module,)
        self.finished: set[int] = set()

    def run(self) -> Any:
        for owner in self.owners:
            if hooks := owner._forward_pre_hooks:
                for key, hook in list(hooks.items()):  # a copy, since a hook may remove itself
                    self._before(hook, key in owner._forward_pre_hooks_with_kwargs)
        for owner in self.owners:
            if (owner._backward_hooks or owner._backward_pre_hooks) and is_grad_enabled():
                return self._run_for_backward()
        self.output = self.module.forward(*self.args, **self.kwargs)
        return self._after_all()

    def _run_for_backward(self) -> Any:
        from eagerly.nn.modules._backward_hooks import BackwardHooks, hook_last_node

        before: list[Hook] = []
        full: list[Hook] = []
        old: list[Hook] = []
        for owner in self.owners:
            before += owner._backward_pre_hooks.values()
            (old if owner._is_full_backward_hook is False else full).extend(owner._backward_hooks.values())
        hooks = BackwardHooks(self.module, full, before)
        self.args, self.kwargs, self.output = hooks.call(self.module.forward, self.args, self.kwargs)
        output = self._after_all()
        if old:
            hook_last_node(self.module, output, old)
        return hooks.watch(output) if full or before else output

    def _before(self, hook: Hook, with_kwargs: bool) -> None:
        if not with_kwargs:
            if (returned := hook(self.module, self.args)) is not None:
                self.args = returned if isinstance(returned, tuple) else (returned,)
        elif (returned := hook(self.module, self.args, self.kwargs)) is not None:
            if not (isinstance(returned, tuple) and len(returned) == 2):
                raise RuntimeError(f"a forward pre-hook with kwargs must return None or (args, kwargs), got {returned}")
            self.args, self.kwargs = returned

    def _after(self, owner: HookOwner, key: int, hook: Hook) -> None:
        self.finished.add(key)
        inputs = (self.args, self.kwargs) if key in owner._forward_hooks_with_kwargs else (self.args,)
        if (returned := hook(self.module, *inputs, self.output)) is not None:
            self.output = returned

    def _after_all(self) -> Any:
        for owner in self.owners:
            if hooks := owner._forward_hooks:
                for key, hook in list(hooks.items()):
                    self._after(owner, key, hook)
        return self.output

    def run_hooks_despite_failure(self) -> None:
        for owner in self.owners:
            for key, hook in tuple(owner._forward_hooks.items()):
                if key in owner._forward_hooks_always_called and key not in self.finished:
                    try:
                        self._after(owner, key, hook)
                    except Exception as error:
                        import warnings

                        warnings.warn(f"an always_call hook raised {error!r} while another error rose", stacklevel=3)


class _SignatureOfCall:
    """Before Python 3.13, `inspect` finds none for an object whose `__call__` is native."""

    def __get__(self, module: Any, owner: type | None = None) -> Any:
        if module is None or type(module).__call__ is not ModuleBase.__call__:
            return None
        import inspect

        return inspect.signature(module._call_with_hooks)


class Calling(HookOwner, ModuleBase):
    """Its base makes a call go to `_call_with_hooks` if `_is_hooked`, and else straight to `forward`."""

    # True on the class while there are global hooks. An instance with hooks of its own shadows it with True.
    _is_hooked = False
    __signature__ = _SignatureOfCall()

    if TYPE_CHECKING:
        forward: Callable[..., Any]

    else:

        def forward(self, *args, **kwargs):
            raise NotImplementedError(f"{type(self).__name__} does not define forward()")

    def _note_hooks(self) -> None:
        if self._has_call_hooks():
            vars(self)["_is_hooked"] = True
        else:
            vars(self).pop("_is_hooked", None)

    def _call_with_hooks(self, /, *args: Any, **kwargs: Any) -> Any:
        call = _Call(self, args, kwargs)
        try:
            return call.run()
        except BaseException:  # a checkpoint ends its recomputation with one that is no Exception
            call.run_hooks_despite_failure()
            raise

    _call_impl = _wrapped_call_impl = _call_with_hooks
