"""What all optimizers share: parameter groups, state, hooks and saving."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from eagerly import Tensor
from eagerly.nn.parameter import clear_gradients
from eagerly.optim._step_hooks import (
    Hook,
    Hooks,
    add_hook,
    has_hooks,
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
    with_hooks,
)
from eagerly.utils.hooks import RemovableHandle

__all__ = [
    "Group",
    "Optimizer",
    "ParamsT",
    "StateDict",
    "register_optimizer_step_post_hook",
    "register_optimizer_step_pre_hook",
    "required",
]

Group: TypeAlias = dict[str, Any]
StateDict: TypeAlias = dict[str, Any]
ParamsT: TypeAlias = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]

_NO_HOOKS: Hooks = OrderedDict()


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"


required = _Required()  # the default of an option that each group must give


def copied(value: Any, like: Tensor | None = None) -> Any:
    """A copy that shares no tensor or container with `value`. Tensors move to `like`'s device and float dtype."""
    if isinstance(value, Tensor):
        if like is None:
            return value.detach().clone()
        dtype = like.dtype if value.is_floating_point() and like.is_floating_point() else None
        return value.detach().to(device=like.device, dtype=dtype, copy=True)
    if isinstance(value, dict):
        # A step count would lose its precision in a 16-bit parameter's dtype.
        return {key: copied(item, None if key == "step" else like) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(copied(item, like) for item in value)
    return value


class Optimizer:
    """The base class of optimizers. A subclass defines `step`.

    `params` yields tensors, (name, tensor) pairs, or dicts that have "params" and the options that differ from
    `defaults`.
    """

    # An instance gets its own table with its first hook, so a subclass that wraps another need not call __init__.
    _optimizer_step_pre_hooks = _NO_HOOKS
    _optimizer_step_post_hooks = _NO_HOOKS
    _optimizer_state_dict_pre_hooks = _NO_HOOKS
    _optimizer_state_dict_post_hooks = _NO_HOOKS
    _optimizer_load_state_dict_pre_hooks = _NO_HOOKS
    _optimizer_load_state_dict_post_hooks = _NO_HOOKS
    _is_between_hooks = False
    _opt_called = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.step is not Optimizer.step and not has_hooks(cls.step):
            cls.step = with_hooks(cls.step)  # type: ignore[method-assign]

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, (Tensor, set, frozenset)):
            raise TypeError(f"params must be an ordered iterable of tensors or of dicts, got {type(params).__name__}")
        self.defaults = defaults
        self.state: dict[Any, Any] = defaultdict(dict)
        self.param_groups: list[Group] = []
        self._check_options(defaults)
        items: list[Any] = list(params)
        if not items:
            raise ValueError(f"{type(self).__name__} got an empty parameter list")
        for group in items if isinstance(items[0], dict) else [{"params": items}]:
            self.add_param_group(group)

    def _check_options(self, options: Group) -> None:
        """Raises if a group cannot have these options."""

    def _require_non_negative(self, options: Group, *names: str) -> None:
        for name in names:
            value = options[name]
            if isinstance(value, Tensor) and value.numel() != 1:
                raise ValueError(f"{type(self).__name__}: a tensor {name} must have 1 element, got {value.numel()}")
            if not value >= 0:
                raise ValueError(f"{type(self).__name__}: {name} must be at least 0, got {value}")

    def _check_params(self, params: list[Any]) -> None:
        seen = {id(param) for group in self.param_groups for param in group["params"]}
        for param in params:
            if not isinstance(param, Tensor):
                raise TypeError(f"an optimizer can only update tensors, got {type(param).__name__}")
            if not (param.is_leaf or param.retains_grad):
                raise ValueError("an optimizer can only update leaf tensors, got the result of a recorded op")
            if id(param) in seen:
                raise ValueError(f"a parameter of shape {tuple(param.shape)} is given to the optimizer twice")
            seen.add(id(param))

    def add_param_group(self, param_group: Group) -> None:
        """Fills in the defaults, and keeps that very dict. A rejected one is left as it was."""
        if not isinstance(param_group, dict):
            raise TypeError(f"a parameter group must be a dict, got {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, (set, frozenset)):
            raise TypeError("a group's params must be ordered, because saved state refers to them by position")
        params = [given] if isinstance(given, Tensor) else list(given)
        group = dict(param_group)
        if names := [item[0] for item in params if isinstance(item, tuple)]:
            if len(names) != len(params):
                raise ValueError("either all of a group's params have names, or none has")
            group["param_names"], params = names, [param for _, param in params]
        if params and any(
            other["params"] and ("param_names" in other) != ("param_names" in group) for other in self.param_groups
        ):
            raise ValueError("either all groups have named params, or none has")
        self._check_params(params)
        group["params"] = params
        for name, default in self.defaults.items():
            if group.setdefault(name, default) is required:
                raise ValueError(f"{type(self).__name__}: {name} has no default, and a group does not give it")
        self._check_options(group)
        param_group.update(group)
        self.param_groups.append(param_group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            clear_gradients(group["params"], set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    def _add_hook(self, kind: str, hook: Hook, prepend: bool = False) -> RemovableHandle:
        name = f"_optimizer_{kind}_hooks"
        if getattr(self, name) is _NO_HOOKS:
            setattr(self, name, OrderedDict())
        return add_hook(getattr(self, name), hook, prepend)

    def register_step_pre_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(optimizer, args, kwargs)` may return new `(args, kwargs)`. The first of `args` is the optimizer."""
        return self._add_hook("step_pre", hook)

    def register_step_post_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(optimizer, args, kwargs)`"""
        return self._add_hook("step_post", hook)

    def register_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer)`"""
        return self._add_hook("state_dict_pre", hook, prepend)

    def register_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer, state_dict)` may change the dict, or return another."""
        return self._add_hook("state_dict_post", hook, prepend)

    def register_load_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer, state_dict)` may change the dict, which is a shallow copy, or return another."""
        return self._add_hook("load_state_dict_pre", hook, prepend)

    def register_load_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """`hook(optimizer)`"""
        return self._add_hook("load_state_dict_post", hook, prepend)

    def _passed_through(self, hooks: Hooks, state_dict: StateDict) -> StateDict:
        for hook in list(hooks.values()):
            if (changed := hook(self, state_dict)) is not None:
                state_dict = changed
        return state_dict

    def state_dict(self) -> StateDict:
        """A copy of the options and the state, in which parameters are numbered in order."""
        for hook in list(self._optimizer_state_dict_pre_hooks.values()):
            hook(self)
        params = [param for group in self.param_groups for param in group["params"]]
        numbers = {id(param): number for number, param in enumerate(params)}
        groups = [group | {"params": [numbers[id(p)] for p in group["params"]]} for group in self.param_groups]
        state = {number: self.state[param] for number, param in enumerate(params) if param in self.state}
        state |= {key: value for key, value in self.state.items() if not isinstance(key, Tensor)}
        saved = {"state": copied(state), "param_groups": copied(groups)}
        return self._passed_through(self._optimizer_state_dict_post_hooks, saved)

    def _loaded_group(self, group: Group, saved: Group) -> Group:
        loaded: Group = group | copied(saved) | {"params": group["params"]}
        return loaded

    def _loaded_state(self, param: Tensor, saved: Any) -> Any:
        return copied(saved, like=param)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes a copy of the options and the state. A rejected dict changes nothing."""
        state_dict = self._passed_through(self._optimizer_load_state_dict_pre_hooks, dict(state_dict))
        saved_groups = state_dict["param_groups"]
        sizes, saved_sizes = ([len(g["params"]) for g in groups] for groups in (self.param_groups, saved_groups))
        if sizes != saved_sizes:
            raise ValueError(f"load_state_dict: the groups have {sizes} parameters, but {saved_sizes} in the dict")
        groups = []
        params: dict[Any, Tensor] = {}
        for group, saved in zip(self.param_groups, saved_groups, strict=True):
            groups.append(self._loaded_group(group, saved))
            self._check_options(groups[-1])
            params.update(zip(saved["params"], group["params"], strict=True))
        state: dict[Any, Any] = defaultdict(dict)
        for key, saved in state_dict["state"].items():
            if key in params:
                state[params[key]] = self._loaded_state(params[key], saved)
            else:
                state[key] = copied(saved)
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in list(self._optimizer_load_state_dict_post_hooks.values()):
            hook(self)

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Ends both unpickling and `load_state_dict`, so a subclass can bring old state up to date here."""
        self.__dict__.update(state)

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines += [""] * (number > 0) + [f"Parameter Group {number}"]
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])
