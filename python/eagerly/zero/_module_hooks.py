"""What a sharded model does around its calls."""

from __future__ import annotations

from functools import partial
from typing import Any

import eagerly
from eagerly import Tensor
from eagerly.nn.modules.module import Module
from eagerly.utils._nested import Substitution
from eagerly.zero import hooks
from eagerly.zero._gathering import Gatherer
from eagerly.zero._vector import ShardedVector


class LeftBehind:
    """A copy of a sharded model is an ordinary one, so this becomes None in it."""

    def __reduce__(self) -> Any:
        return type(None), ()


def _do_nothing(*_: object) -> None:
    pass


class _Hook:
    """Does nothing in a copy of the model."""

    def __init__(self, action: Any) -> None:
        self._action = action

    def __call__(self, *_: object) -> None:
        self._action()

    def __reduce__(self) -> Any:
        return partial, (_do_nothing,)


class _Holder:
    """Holds vectors for the length of each call of a module."""

    def __init__(self, gatherer: Gatherer, vectors: list[ShardedVector], is_root: bool) -> None:
        self._gatherer, self._vectors, self._is_root = gatherer, vectors, is_root
        self._calls: list[list[ShardedVector]] = []

    def enter(self) -> None:
        self._calls.append(held := [])
        for vector in self._vectors:
            self._gatherer.hold(vector)
            held.append(vector)

    def leave(self) -> None:
        # An earlier hook may have failed before `enter`.
        for vector in self._calls.pop() if self._calls else ():
            self._gatherer.unhold(vector)
        if self._is_root and not hooks.backward_id():
            self._gatherer.release_unheld()


def gather_around_calls(model: Module, gatherer: Gatherer, uses: dict[Module, list[ShardedVector]]) -> None:
    """These hooks only save time and memory: a parameter that is touched elsewhere gathers itself."""
    for module, vectors in ({model: []} | uses).items():
        holder = _Holder(gatherer, vectors, is_root=module is model)
        module.register_forward_pre_hook(_Hook(holder.enter), prepend=True)
        module.register_forward_hook(_Hook(holder.leave), always_call=True)


def _convert_inputs(dtype: eagerly.dtype, module: Module, args: Any, kwargs: Any) -> Any:
    return Substitution(Tensor, lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)((args, kwargs))


def convert_inputs(model: Module, dtype: eagerly.dtype) -> None:
    model.register_forward_pre_hook(partial(_convert_inputs, dtype), prepend=True, with_kwargs=True)
