"""The hooks that run around an optimizer's `step`."""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from eagerly.utils.hooks import RemovableHandle

if TYPE_CHECKING:
    from eagerly.optim.optimizer import Optimizer

Hook = Callable[..., Any]
Hooks = OrderedDict[int, Hook]
Step = TypeVar("Step", bound=Callable[..., Any])

_global_pre_hooks: Hooks = OrderedDict()
_global_post_hooks: Hooks = OrderedDict()


def add_hook(hooks: Hooks, hook: Hook, prepend: bool = False) -> RemovableHandle:
    if not callable(hook):
        raise TypeError(f"a hook must be callable, got {type(hook).__name__}")
    handle = RemovableHandle(hooks)
    hooks[handle.id] = hook
    hooks.move_to_end(handle.id, last=not prepend)
    return handle


def register_optimizer_step_pre_hook(hook: Hook) -> RemovableHandle:
    """Like `Optimizer.register_step_pre_hook`, for every optimizer. It runs before an optimizer's own hooks."""
    return add_hook(_global_pre_hooks, hook)


def register_optimizer_step_post_hook(hook: Hook) -> RemovableHandle:
    """Like `Optimizer.register_step_post_hook`, for every optimizer. It runs after an optimizer's own hooks."""
    return add_hook(_global_post_hooks, hook)


def _call_between_hooks(step: Hook, optimizer: Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    for hook in (*_global_pre_hooks.values(), *optimizer._optimizer_step_pre_hooks.values()):
        if (changed := hook(optimizer, args, kwargs)) is not None:
            if not isinstance(changed, tuple) or len(changed) != 2:
                raise RuntimeError(f"a step pre-hook must return None or (args, kwargs), got {changed!r}")
            args, kwargs = changed
    # An override may call super().step(), which is still the same step.
    optimizer._is_between_hooks = True
    try:
        result = step(*args, **kwargs)
    finally:
        optimizer._is_between_hooks = False
    for hook in (*optimizer._optimizer_step_post_hooks.values(), *_global_post_hooks.values()):
        hook(optimizer, args, kwargs)
    return result


def with_hooks(step: Step) -> Step:
    """Makes a `step` method run the hooks, and note for schedulers that it has been called."""

    @functools.wraps(step)
    def hooked_step(self: Optimizer, /, *args: Any, **kwargs: Any) -> Any:
        self._opt_called = True
        if (
            self._optimizer_step_pre_hooks or self._optimizer_step_post_hooks or _global_pre_hooks or _global_post_hooks
        ) and not self._is_between_hooks:
            return _call_between_hooks(step, self, (self, *args), kwargs)
        # Unpacking arguments would cost as much as a small op.
        return step(self, *args, **kwargs) if args or kwargs else step(self)

    vars(hooked_step)["_hooked_step"] = hooked_step
    return cast(Step, hooked_step)


def has_hooks(step: Hook) -> bool:
    # Not a flag, since a decorator copies the attributes of the function that it wraps.
    return getattr(step, "_hooked_step", None) is step
