"""Building a model that no rank could hold."""

from __future__ import annotations

from _thread import get_ident
from itertools import count

import eagerly
from eagerly import Tensor
from eagerly.distributed import ProcessGroup
from eagerly.nn.modules.module import Module, register_module_parameter_registration_hook
from eagerly.nn.parameter import is_lazy
from eagerly.utils.hooks import RemovableHandle
from eagerly.zero._gathering import Gatherer
from eagerly.zero._layout import Layout
from eagerly.zero._ranks import group_or_world
from eagerly.zero._vector import ShardedVector, vector_of


class Init:
    """Within it, each parameter is sharded as its module registers it, and gathered only while it is initialised.

    Every rank must build the same model. With one seed, the values are those that one process would get.
    """

    def __init__(self, group: ProcessGroup | None = None) -> None:
        self._gatherer = Gatherer(group_or_world("Init", group))
        self._numbers = count()
        self._entries: list[tuple[int, RemovableHandle]] = []

    def __enter__(self) -> Init:
        self._entries.append((get_ident(), register_module_parameter_registration_hook(self._shard)))
        return self

    def __exit__(self, *exception: object) -> None:
        self._entries.pop()[1].remove()
        self._gatherer.finish()

    def _shard(self, module: Module, name: str, param: Tensor) -> None:
        if get_ident() != self._entries[-1][0] or is_lazy(param) or param.is_meta or vector_of(param) is not None:
            return
        group = self._gatherer.group
        layout = Layout([param.shape], group.rank(), group.size())
        with eagerly.no_grad():
            part = param.new_zeros(layout.part_size)
            layout.piece_in(part, 0).copy_(layout.piece_of(param, 0))
            label = f"parameter {next(self._numbers)}, {type(module).__name__}.{name}"
            (param.data,) = layout.views(ShardedVector(label, layout, part, self._gatherer).make_tensor())
