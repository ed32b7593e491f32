"""Building a model that no rank could hold."""

from __future__ import annotations

from _thread import get_ident
from contextlib import ExitStack
from itertools import count
from typing import Any

import eagerly
from eagerly import Tensor
from eagerly.distributed import ProcessGroup
from eagerly.nn.modules.module import Module, register_module_parameter_registration_hook
from eagerly.nn.parameter import Parameter, is_lazy
from eagerly.zero._gathering import Gatherer
from eagerly.zero._layout import Layout
from eagerly.zero._ranks import group_or_world
from eagerly.zero._unit import bucket_of
from eagerly.zero._vector import ShardedVector, vector_of


class Init:
    """Within it, each parameter is sharded as it is registered or copied, and gathered only while it is initialised.

    Every rank must build the same model. With one seed, the values are those that one process would get.
    """

    def __init__(self, group: ProcessGroup | None = None) -> None:
        self._gatherer = Gatherer(group_or_world("Init", group))
        self._numbers = count()
        self._entries: list[tuple[int, ExitStack]] = []

    def __enter__(self) -> Init:
        self._entries.append((get_ident(), undoing := ExitStack()))
        undoing.callback(self._gatherer.finish)
        undoing.callback(register_module_parameter_registration_hook(self._on_registration).remove)
        # A copied module, such as each layer of a TransformerEncoder, does not register its parameters.
        kind: Any = Parameter
        copy = kind.__deepcopy__
        undoing.callback(setattr, kind, "__deepcopy__", copy)
        kind.__deepcopy__ = lambda param, memo: self._shard("a copy", copy(param, memo))
        return self

    def __exit__(self, *exception: object) -> None:
        self._entries.pop()[1].close()

    def _on_registration(self, module: Module, name: str, param: Tensor) -> None:
        self._shard(f"{type(module).__name__}.{name}", param)

    def _shard(self, name: str, param: Tensor) -> Tensor:
        is_foreign = all(thread != get_ident() for thread, _ in self._entries) or bucket_of(param) is not None
        if is_foreign or is_lazy(param) or param.is_meta or vector_of(param) is not None:
            return param
        group = self._gatherer.group
        layout = Layout([param.shape], group.rank(), group.size())
        with eagerly.no_grad():
            part = param.new_zeros(layout.part_size)
            layout.piece_in(part, 0).copy_(layout.piece_of(param, 0))
            vector = ShardedVector(f"parameter {next(self._numbers)}, {name}", layout, part, self._gatherer)
            (param.data,) = layout.views(vector.make_tensor())
        return param
