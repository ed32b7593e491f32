"""Calling a module with other tensors than its own."""

from __future__ import annotations

from eagerly import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from eagerly.nn.modules.module import Module

__all__ = ["functional_call"]

_ABSENT: Any = object()


def _with_tied_names(own: dict[str, Tensor], given: dict[str, Tensor]) -> dict[str, Tensor]:
    chosen: dict[int, str] = {}  # for each of the module's tensors, the first name under which it was given
    for name, tensor in given.items():
        if name in own and given[first := chosen.setdefault(id(own[name]), name)] is not tensor:
            raise ValueError(f"functional_call: {first!r} and {name!r} are tied, but were given different tensors")
    return {name: given[chosen[id(tensor)]] for name, tensor in own.items() if id(tensor) in chosen} | given


def _holder(root: Module, key: str, tensor: object) -> tuple[dict[str, Any], str]:
    """The dict that has the tensor at a dotted path, and its name there."""
    if not isinstance(tensor, Tensor | None):
        raise TypeError(f"functional_call: {key!r} must be a tensor, got {type(tensor).__name__}")
    path, _, name = key.rpartition(".")
    module = root.get_submodule(path)
    for table in (module._parameters, module._buffers):
        if name in table:
            return table, name
    if hasattr(type(module), name) or not isinstance(vars(module).get(name), Tensor | None):
        raise TypeError(f"functional_call: the module's {key!r} is not a stored tensor, so it cannot be replaced")
    return vars(module), name


def functional_call(
    module: Module,
    parameters_and_buffers: dict[str, Tensor],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Calls `module` with these tensors in place of its own. What the call assigns to them goes into the dict."""
    given = dict(parameters_and_buffers)
    own: dict[str, Tensor] = dict(module.named_parameters(remove_duplicate=False))
    own.update(module.named_buffers(remove_duplicate=False))
    if tie_weights:
        given = _with_tied_names(own, given)
    if strict and given.keys() != own.keys():
        missing, unexpected = sorted(own.keys() - given.keys()), sorted(given.keys() - own.keys())
        raise RuntimeError(f"functional_call: missing keys {missing}, unexpected keys {unexpected}")
    places = {key: _holder(module, key, tensor) for key, tensor in given.items()}
    earlier = {key: table.get(name, _ABSENT) for key, (table, name) in places.items()}
    try:
        for key, (table, name) in places.items():
            table[name] = given[key]
        return module(*(() if args is None else args if isinstance(args, tuple) else (args,)), **(kwargs or {}))
    finally:
        latest = {key: table.get(name, given[key]) for key, (table, name) in places.items()}
        for key, (table, name) in places.items():
            if earlier[key] is _ABSENT:
                table.pop(name, None)
            else:
                table[name] = earlier[key]
        for key, tensor in latest.items():
            if tensor is not given[key] and key in parameters_and_buffers:
                parameters_and_buffers[key] = tensor
