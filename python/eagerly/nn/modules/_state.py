"""The part of `Module` that gives and takes state dicts."""

from __future__ import annotations

from collections import OrderedDict

from eagerly.nn.modules._hooks import HookOwner, add_hook
from eagerly.nn.modules._loading import IncompatibleKeys, Load, load_tensor
from eagerly.nn.modules._tables import MadeAtFirstUse
from eagerly.nn.modules._tree import Tree
from eagerly.nn.parameter import is_lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from eagerly import Tensor
    from eagerly.utils.hooks import RemovableHandle

    Hook = Callable[..., Any]

_EXTRA_STATE = "_extra_state"


class Stateful(Tree, HookOwner):
    _version = 1  # of the class's keys. It is saved in `_metadata`, for `_load_from_state_dict` to read.

    _state_dict_pre_hooks = MadeAtFirstUse()
    _state_dict_hooks = MadeAtFirstUse()
    _state_dict_hooks_in_place = MadeAtFirstUse()
    _load_state_dict_pre_hooks = MadeAtFirstUse()
    _load_state_dict_pre_hooks_with_module = MadeAtFirstUse()
    _load_state_dict_post_hooks = MadeAtFirstUse()

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep something other than tensors in the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state()")

    def set_extra_state(self, state: Any) -> None:
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state()")

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Calls `hook(module, prefix, keep_vars)` before the module's entries are added."""
        return add_hook(self, "_state_dict_pre_hooks", hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(module, state_dict, prefix, local_metadata)` may change the dict in place."""
        return add_hook(self, "_state_dict_hooks", hook, in_place=True)

    def _register_state_dict_hook(self, hook: Hook) -> RemovableHandle:
        """Like the public one, but the hook may also return another dict."""
        return add_hook(self, "_state_dict_hooks", hook)

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Calls `hook` with the module and the arguments of `_load_from_state_dict`, before that does its work."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def _register_load_state_dict_pre_hook(self, hook: Hook, with_module: bool = False) -> RemovableHandle:
        return add_hook(self, "_load_state_dict_pre_hooks", hook, with_module=with_module)

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """`hook(module, incompatible_keys)` runs once the module and its children are loaded, and may edit the keys."""
        return add_hook(self, "_load_state_dict_post_hooks", hook)

    def _hooks_in(self, table: str) -> list[tuple[int, Hook]]:
        return list(vars(self).get(table, {}).items())  # reading the attribute would make a table

    def _persistent_tensors(self) -> dict[str, Tensor]:
        members = {**self._parameters, **self._buffers}.items()
        return {name: t for name, t in members if t is not None and name not in self._non_persistent_buffers_set}

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        """Adds this module's own entries, and not its children's."""
        for name, tensor in self._persistent_tensors().items():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if type(self).get_extra_state is not Stateful.get_extra_state:
            destination[prefix + _EXTRA_STATE] = self.get_extra_state()

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> dict[str, Any]:
        """The parameters and persistent buffers by dotted name. They share their elements with the module's."""
        state: Any = destination
        if state is None:
            state = OrderedDict()
            state._metadata = OrderedDict()
        metadata = {"version": self._version}
        if hasattr(state, "_metadata"):
            state._metadata[prefix[:-1]] = metadata
        for _, hook in self._hooks_in("_state_dict_pre_hooks"):
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(state, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        for key, hook in self._hooks_in("_state_dict_hooks"):
            if (returned := hook(self, state, prefix, metadata)) is not None:
                if key in self._state_dict_hooks_in_place:
                    raise RuntimeError("a state_dict post-hook must change the dict in place and return None")
                state = returned
        return state  # type: ignore[no-any-return]

    def _takes_extra_state(self) -> bool:
        return type(self).set_extra_state is not Stateful.set_extra_state

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Loads this module's own entries, and adds to the three lists. An override may edit `state_dict` first."""
        for hook_id, hook in self._hooks_in("_load_state_dict_pre_hooks"):
            module = (self,) if hook_id in self._load_state_dict_pre_hooks_with_module else ()
            hook(*module, state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)
        names = list(self._persistent_tensors())
        for name in names:
            if prefix + name in state_dict:
                error_msgs += load_tensor(self, name, prefix + name, state_dict[prefix + name], local_metadata)
        if self._takes_extra_state():
            names.append(_EXTRA_STATE)
            if prefix + _EXTRA_STATE in state_dict:
                self.set_extra_state(state_dict[prefix + _EXTRA_STATE])
        if strict:
            missing_keys += [prefix + name for name in names if prefix + name not in state_dict]
            expected = {*names, *(f"{name}." for name, child in self._modules.items() if child is not None)}
            for key in state_dict:
                if key.startswith(prefix) and "".join(key[len(prefix) :].partition(".")[:2]) not in expected:
                    unexpected_keys.append(key)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Copies the values in, or with `assign` takes their elements without a copy.

        A rejected dict changes nothing, except what hooks and overrides had to see loaded before the fault was known.
        """
        return Load(self, assign).run(state_dict, strict)
