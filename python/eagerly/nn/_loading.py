"""Loading a state dict into a module."""

from __future__ import annotations

from collections import namedtuple

from eagerly import Tensor, no_grad
from eagerly.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from eagerly.nn.module import Module


class IncompatibleKeys(namedtuple("IncompatibleKeys", ["missing_keys", "unexpected_keys"])):
    """The keys that only the module has, and those that only the state dict has."""

    __slots__ = ()

    def __repr__(self) -> str:
        return super().__repr__() if any(self) else "<All keys matched successfully>"


def _faults(key: str, current: Tensor, value: object, assign: bool) -> Iterator[str]:
    if not isinstance(value, Tensor):
        yield f"{key!r} must be a tensor, got {type(value).__name__}"
    elif value.shape != current.shape:
        yield f"size mismatch for {key!r}: the module has {tuple(current.shape)}, the dict {tuple(value.shape)}"
    elif assign:
        if current.requires_grad and not value.is_floating_point():
            yield f"{key!r} requires a gradient, so it cannot be assigned a tensor of {value.dtype}"
    elif (current.device.type == "meta") != (value.device.type == "meta"):
        yield f"{key!r} cannot be copied from {value.device} to {current.device}; assign=True replaces it instead"


def load_tensors(root: Module, state: Mapping[str, Tensor], strict: bool, assign: bool) -> IncompatibleKeys:
    if not hasattr(state, "keys"):
        raise TypeError(f"load_state_dict: state_dict must be a dict, got {type(state).__name__}")
    slots = {key: (module, name) for key, module, name in root._persistent_tensors()}
    keys = IncompatibleKeys([key for key in slots if key not in state], [key for key in state if key not in slots])
    loads = [(key, module, name) for key, (module, name) in slots.items() if key in state]

    faults = [fault for key, module, name in loads for fault in _faults(key, getattr(module, name), state[key], assign)]
    if strict:
        kinds = {"Missing": keys.missing_keys, "Unexpected": keys.unexpected_keys}
        faults += [f"{kind} keys: {', '.join(map(repr, names))}" for kind, names in kinds.items() if names]
    if faults:
        raise RuntimeError("\n  ".join([f"load_state_dict: the dict does not fit {type(root).__name__}:", *faults]))

    with no_grad():
        for key, module, name in loads:
            current, value = getattr(module, name), state[key]
            if not assign:
                current.copy_(value)
            elif name in module._parameters:
                parameter = value if isinstance(value, Parameter) else Parameter(value, requires_grad=False)
                setattr(module, name, parameter.requires_grad_(current.requires_grad))
            else:
                setattr(module, name, value)
    return keys
