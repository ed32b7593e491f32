"""What a sharded model does around its calls and loads."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import eagerly
from eagerly import Tensor
from eagerly.nn.modules.module import Module
from eagerly.utils._nested import Substitution
from eagerly.zero import hooks
from eagerly.zero._gathering import Gatherer
from eagerly.zero._unit import Unit
from eagerly.zero._vector import ShardedVector


class LeftBehind:
    """A copy of a sharded model is an ordinary one, so this becomes None in it."""

    def __reduce__(self) -> Any:
        return type(None), ()


def _do_nothing(*_: object) -> None:
    pass


class Attached:
    """Calls `action`. In a copy of the model it becomes `in_copies`, which must be picklable."""

    def __init__(self, action: Callable[..., Any], in_copies: Callable[..., Any] = _do_nothing) -> None:
        self._action, self._in_copies = action, in_copies

    def __call__(self, *args: object) -> Any:
        return self._action(*args)

    def __reduce__(self) -> Any:
        return partial, (self._in_copies,)


class _Holder:
    """Holds vectors for the length of each call of a module."""

    def __init__(self, gatherer: Gatherer, vectors: list[ShardedVector], is_root: bool) -> None:
        self._gatherer, self._vectors, self._is_root = gatherer, vectors, is_root
        self._calls: list[list[ShardedVector]] = []

    def enter(self, *_: object) -> None:
        self._calls.append(held := [])
        for vector in self._vectors:
            self._gatherer.hold(vector)
            held.append(vector)

    def leave(self, *_: object) -> None:
        # An earlier hook may have failed before `enter`.
        for vector in self._calls.pop() if self._calls else ():
            self._gatherer.unhold(vector)
        if self._is_root and not hooks.backward_id():
            self._gatherer.finish()


def gather_around_calls(model: Module, gatherer: Gatherer, uses: dict[Module, list[Unit]]) -> None:
    """These hooks only save time and memory: a parameter that is touched elsewhere gathers itself."""
    for module, units in {model: [], **uses}.items():
        vectors = [unit.vector for unit in units if unit.vector is not None]
        holder = _Holder(gatherer, vectors, is_root=module is model)
        module.register_forward_pre_hook(Attached(holder.enter), prepend=True)
        module.register_forward_hook(Attached(holder.leave), always_call=True)


def _convert_inputs(dtype: eagerly.dtype, module: Module, args: Any, kwargs: Any) -> Any:
    return Substitution(Tensor, lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)(
        (args, kwargs)
    )


def convert_inputs(model: Module, dtype: eagerly.dtype) -> None:
    model.register_forward_pre_hook(partial(_convert_inputs, dtype), prepend=True, with_kwargs=True)


def _offer_loaded(places: dict[str, tuple[Unit, int]], state: Mapping[str, object], prefix: str, *_: object) -> None:
    for name, (unit, index) in places.items():
        if isinstance(value := state.get(prefix + name), Tensor):
            unit.offer(index, value)


def load_into_masters(model: Module, places: dict[Tensor, tuple[Unit, int]]) -> None:
    """Has `load_state_dict` give the master copies the digits that the parameters cannot hold."""
    for module in model.modules():
        if own := {name: places[param] for name, param in module.named_parameters(recurse=False)}:
            module._register_load_state_dict_pre_hook(Attached(partial(_offer_loaded, own)))
