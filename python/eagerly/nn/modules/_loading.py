"""Loading a state dict into a tree of modules: checking all of it first, and then writing."""

from __future__ import annotations

from collections import OrderedDict, namedtuple

from eagerly import Tensor, no_grad
from eagerly._C import increment_version
from eagerly.nn.parameter import Parameter, is_lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from eagerly.nn.modules._state import Stateful

    Place = tuple[Stateful, str]

_ASSIGN = "assign_to_params_buffers"


class IncompatibleKeys(namedtuple("IncompatibleKeys", ["missing_keys", "unexpected_keys"])):
    """The keys that only the module has, and those that only the state dict has."""

    __slots__ = ()

    def __repr__(self) -> str:
        return super().__repr__() if any(self) else "<All keys matched successfully>"


class _Metadata(dict):  # type: ignore[type-arg]
    """A module's `local_metadata`, which also carries the load through overrides of `_load_from_state_dict`."""

    load: Load
    can_wait: bool


def _member(module: Stateful, name: str) -> Any:
    return module._parameters[name] if name in module._parameters else module._buffers[name]


def _faults(key: str, current: Tensor, value: object, assign: bool) -> Iterator[str]:
    if not isinstance(value, Tensor):
        yield f"{key!r} must be a tensor, got {type(value).__name__}"
    elif is_lazy(value):
        if not is_lazy(current):
            yield f"{key!r} is uninitialized in the dict, but not in the module"
    elif not is_lazy(current) and value.shape != current.shape:
        yield f"size mismatch for {key!r}: the module has {tuple(current.shape)}, the dict {tuple(value.shape)}"
    elif assign:
        if isinstance(current, Parameter) and current.requires_grad and not value.is_floating_point():
            yield f"{key!r} requires a gradient, so it cannot be assigned a tensor of {value.dtype}"
    elif current.is_meta != value.is_meta:
        yield f"{key!r} cannot be copied from {value.device} to {current.device}; assign=True replaces it instead"


def _write(places: list[Place], current: Any, value: Tensor, assign: bool) -> None:
    """`places` are all those that hold `current`."""
    if is_lazy(current):
        current.materialize(value.shape, "meta" if assign else None)
    if not assign:
        with no_grad():
            current.copy_(value)
    elif isinstance(current, Parameter) and not isinstance(value, Parameter):
        # The object stays, so whatever is tied to it follows, also outside the module that is being loaded.
        current.grad = None
        increment_version(current)
        current.data = value.detach()
    else:
        if isinstance(current, Parameter):
            value.requires_grad_(current.requires_grad)
        elif isinstance(value, Parameter):
            value = value.detach()
        for module, name in places:
            setattr(module, name, value)


def load_tensor(module: Stateful, name: str, key: str, value: Any, metadata: dict[str, Any]) -> list[str]:
    """Returns what is wrong with `value`. If nothing is, writes it: now, or once the load is known to succeed."""
    current, assign = _member(module, name), metadata.get(_ASSIGN, False)
    if isinstance(value, Tensor) and not is_lazy(current) and not is_lazy(value):
        value = value[0] if current.ndim == 0 and value.shape == (1,) else value  # how old files hold a number
    faults = list(_faults(key, current, value, assign))
    if faults or is_lazy(value):
        return faults
    places = [(module, name)]
    if isinstance(metadata, _Metadata):
        places = metadata.load.ties.get((id(module), name), places)
        if metadata.can_wait:
            metadata.load.waiting.append((module, name, places, value, assign))
            return []
    _write(places, current, value, assign)
    return []


def _ties(root: Stateful) -> dict[tuple[int, str], list[Place]]:
    """For the place of each tensor, all the places that hold the same one."""
    by_tensor: dict[int, list[Place]] = {}
    for module in root.modules():
        for name, tensor in {**module._parameters, **module._buffers}.items():
            if tensor is not None:
                by_tensor.setdefault(id(tensor), []).append((module, name))
    return {(id(module), name): places for places in by_tensor.values() for module, name in places}


def _can_wait(module: Stateful) -> bool:
    """Whether no code of the user's may expect the module's values to be written by the time that it runs."""
    package = getattr(module._load_from_state_dict, "__module__", None) or ""
    return package.startswith("eagerly.nn.") and not module._takes_extra_state()


class Load:
    """One call of `load_state_dict`."""

    def __init__(self, root: Stateful, assign: bool) -> None:
        self._root, self._assign = root, assign
        self._keys = IncompatibleKeys([], [])
        self._faults: list[str] = []
        self.ties = _ties(root) if assign else {}
        self.waiting: list[tuple[Stateful, str, list[Place], Tensor, bool]] = []

    def run(self, state: Mapping[str, Any], strict: bool) -> IncompatibleKeys:
        if not hasattr(state, "keys"):
            raise TypeError(f"load_state_dict: state_dict must be a dict, got {type(state).__name__}")
        entries: Any = OrderedDict(state)  # hooks may edit it
        if stray := [key for key in entries if not isinstance(key, str)]:
            raise TypeError(f"load_state_dict: the keys must be strings, got {stray[0]!r}")
        entries._metadata = getattr(state, "_metadata", None) or {}
        self._visit(self._root, entries, "", entries._metadata)
        if strict:
            kinds = zip(("Missing", "Unexpected"), self._keys, strict=True)
            self._faults += [f"{kind} keys: {', '.join(map(repr, keys))}" for kind, keys in kinds if keys]
        if self._faults:
            heading = f"load_state_dict: the dict does not fit {type(self._root).__name__}:"
            raise RuntimeError("\n  ".join([heading, *self._faults]))
        self._write_from(0)
        return self._keys

    def _write_from(self, start: int) -> None:
        for module, name, places, value, assign in self.waiting[start:]:
            _write(places, _member(module, name), value, assign)
        del self.waiting[start:]

    def _visit(self, module: Stateful, entries: dict[str, Any], prefix: str, saved: Mapping[str, Any]) -> None:
        start = len(self.waiting)
        metadata = _Metadata(saved.get(prefix[:-1], ()))
        metadata.load, metadata.can_wait = self, _can_wait(module)
        metadata.pop(_ASSIGN, None)  # PyTorch leaves it behind in a dict that it has loaded
        if self._assign:
            metadata[_ASSIGN] = True
        missing, unexpected = self._keys
        module._load_from_state_dict(entries, prefix, metadata, True, missing, unexpected, self._faults)
        for name, child in module._modules.items():
            if child is not None:
                path = f"{prefix}{name}."
                self._visit(child, {key: value for key, value in entries.items() if key.startswith(path)}, path, saved)
        for _, hook in module._hooks_in("_load_state_dict_post_hooks"):
            if not self._faults:
                self._write_from(start)
            if hook(module, self._keys) is not None:
                raise AssertionError("a load_state_dict post-hook must change the keys in place and return None")
