"""What all optimizers share: parameter groups, state, and saving both."""

from __future__ import annotations

from collections import defaultdict

from eagerly import _C, Tensor, enable_grad, no_grad
from eagerly.nn.parameter import clear_gradients

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    Group = dict[str, Any]
    Params = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[Group]

# The elements that are updated together: few enough to stay in cache, or many for a device with _foreach_ kernels.
_LOOPED_BATCH, _FUSED_BATCH = 1 << 15, 1 << 26


def _batches(params: list[Tensor]) -> list[tuple[list[Tensor], list[Tensor]]]:
    """The parameters that have gradients, in order, with those gradients."""
    batches: list[tuple[list[Tensor], list[Tensor]]] = []
    elements = 0
    for param in params:
        if (grad := param.grad) is None:
            continue
        elements += param.numel()
        if not batches or (elements > _LOOPED_BATCH and (elements > _FUSED_BATCH or not _C.has_foreach_kernels(param))):
            batches.append(([], []))
            elements = param.numel()
        batches[-1][0].append(param)
        batches[-1][1].append(grad)
    return batches


def _copied(value: Any, like: Tensor | None = None) -> Any:
    """A copy that shares no tensor or container with `value`. Tensors move to `like`'s device and float dtype."""
    if isinstance(value, Tensor):
        copy = value.detach().clone()
        if like is None:
            return copy
        return copy.to(device=like.device, dtype=like.dtype if copy.is_floating_point() else None)
    if isinstance(value, dict):
        # A step count would lose its precision in a 16-bit parameter's dtype.
        return {key: _copied(item, None if key == "step" else like) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied(item, like) for item in value)
    return value


class Optimizer:
    """The base class of optimizers. A subclass overrides `_update`, or `step` as it would in PyTorch.

    `params` yields tensors, (name, tensor) pairs, or dicts that have "params" and the options that differ from
    `defaults`.
    """

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        if isinstance(params, (Tensor, set, frozenset)):
            raise TypeError(f"params must be an ordered iterable of tensors or of dicts, got {type(params).__name__}")
        self.defaults = defaults
        self.state: dict[Tensor, dict[str, Any]] = defaultdict(dict)
        self.param_groups: list[Group] = []
        self._check_options(defaults)
        items: list[Any] = list(params)
        if not items:
            raise ValueError(f"{type(self).__name__} got an empty parameter list")
        for group in items if isinstance(items[0], dict) else [{"params": items}]:
            self.add_param_group(group)

    def _check_options(self, options: Group) -> None:
        """Raises if a group cannot have these options."""

    def _update(self, params: list[Tensor], grads: list[Tensor], group: Group) -> None:
        """Takes one step on some of a group's parameters. Nothing is being recorded."""
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    def _require_non_negative(self, options: Group, *names: str) -> None:
        for name in names:
            if not options[name] >= 0:
                raise ValueError(f"{type(self).__name__}: {name} must be at least 0, got {options[name]}")

    def add_param_group(self, param_group: Group) -> None:
        if not isinstance(param_group, dict):
            raise TypeError(f"a parameter group must be a dict, got {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, (set, frozenset)):
            raise TypeError("a group's params must be ordered, because saved state refers to them by position")
        params = [given] if isinstance(given, Tensor) else list(given)
        group = param_group | {name: value for name, value in self.defaults.items() if name not in param_group}
        if params and all(isinstance(item, tuple) for item in params):
            group["param_names"] = [name for name, _ in params]
            params = [param for _, param in params]
        seen = {id(param) for other in self.param_groups for param in other["params"]}
        for param in params:
            if not isinstance(param, Tensor):
                raise TypeError(f"an optimizer can only update tensors, got {type(param).__name__}")
            if not param.is_leaf:
                raise ValueError("an optimizer can only update leaf tensors, got the result of a recorded op")
            if id(param) in seen:
                raise ValueError(f"a parameter of shape {tuple(param.shape)} is given to the optimizer twice")
            seen.add(id(param))
        group["params"] = params
        self._check_options(group)
        self.param_groups.append(group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            clear_gradients(group["params"], set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates each parameter that has a gradient. `closure`, if given, runs first, and its result is returned."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        with no_grad():
            for group in self.param_groups:
                for params, grads in _batches(group["params"]):
                    self._update(params, grads, group)
        return loss

    def state_dict(self) -> dict[str, Any]:
        """A copy of the options and the state, in which parameters are numbered in order."""
        params = [param for group in self.param_groups for param in group["params"]]
        numbers = {id(param): number for number, param in enumerate(params)}
        groups = [group | {"params": [numbers[id(p)] for p in group["params"]]} for group in self.param_groups]
        state = {number: self.state[param] for number, param in enumerate(params) if param in self.state}
        return {"state": _copied(state), "param_groups": _copied(groups)}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes a copy of the options and the state. A rejected dict changes nothing."""
        saved_groups, saved_state = state_dict["param_groups"], state_dict["state"]
        sizes, saved_sizes = ([len(g["params"]) for g in groups] for groups in (self.param_groups, saved_groups))
        if sizes != saved_sizes:
            raise ValueError(f"load_state_dict: the groups have {sizes} parameters, but {saved_sizes} in the dict")
        groups = []
        state: dict[Tensor, dict[str, Any]] = defaultdict(dict)
        for group, saved in zip(self.param_groups, saved_groups, strict=True):
            groups.append(group | _copied(saved) | {"params": group["params"]})
            self._check_options(groups[-1])
            for param, number in zip(group["params"], saved["params"], strict=True):
                if number in saved_state:
                    state[param] = _copied(saved_state[number], like=param)
        self.param_groups, self.state = groups, state

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines += [""] * (number > 0) + [f"Parameter Group {number}"]
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])
