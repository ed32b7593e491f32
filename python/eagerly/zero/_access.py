"""Reaching into a sharded model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NamedTuple

import eagerly
from eagerly import _C, Tensor, distributed
from eagerly.distributed import ProcessGroup
from eagerly.nn.modules.module import Module
from eagerly.zero._sharding import sharding_of
from eagerly.zero._unit import bucket_of
from eagerly.zero._vector import vector_of


def no_sync(model: Module) -> AbstractContextManager[None]:
    """Backward passes within it leave each rank its own, whole gradients. The next pass or step averages them."""
    return sharding_of("no_sync", model).reducer.no_sync()


@contextmanager
def gathered(
    params: Tensor | Module | Iterable[Tensor], modifier_rank: int | None = None, group: ProcessGroup | None = None
) -> Iterator[None]:
    """Keeps tensors present on every rank, so that one rank alone may read them. Every rank must enter it.

    On leaving, all take the values of `modifier_rank`. Without one, they must all have written the same.
    """
    tensors = (
        [params] if isinstance(params, Tensor) else list(params.parameters() if isinstance(params, Module) else params)
    )
    if not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise TypeError("gathered: expected a tensor, a module, or an iterable of tensors")
    vectors = list(dict.fromkeys(vector for tensor in tensors if (vector := vector_of(tensor)) is not None))
    groups = [bucket.group for bucket in map(bucket_of, tensors) if bucket] + [each.gatherer.group for each in vectors]
    group = group or (groups[0] if groups else distributed.group.WORLD)
    size = 1 if group is None else group.size()
    if modifier_rank is not None and not (type(modifier_rank) is int and 0 <= modifier_rank < size):
        raise ValueError(f"gathered: modifier_rank must be a rank below {size}, got {modifier_rank!r}")
    with ExitStack() as holds:
        with eagerly.no_grad():
            for vector in vectors:
                vector.gatherer.hold(vector)
                holds.callback(vector.gatherer.unhold, vector)
        yield
        if modifier_rank is not None and group is not None:
            for tensor in tensors:
                group._broadcast(tensor.data, modifier_rank, label="the end of zero.gathered")


def full_state_dict(model: Module) -> dict[str, Any]:
    """A copy, on the CPU, of the state dict that the unsharded model would have. Every rank must call it, and gets it.

    Parameters with a master copy have its values and dtype.
    """
    sharding = sharding_of("full_state_dict", model)
    sharding.gatherer.finish()
    state = model.state_dict(keep_vars=True)
    wanted = {value for value in state.values() if isinstance(value, Tensor)}
    copies: dict[Tensor, Tensor] = {}
    with eagerly.no_grad():
        for unit in sharding.units:
            if not wanted.isdisjoint(unit.params):
                copies.update(zip(unit.params, unit.whole_values(), strict=True))
        for key, value in state.items():
            if isinstance(value, Tensor):
                if value not in copies:
                    copies[value] = value.detach().to("cpu", copy=True)
                state[key] = copies[value]
    return state


class MemoryReport(NamedTuple):
    """The bytes of model state on one rank."""

    rank: int
    parameters: int
    gradients: int
    optimizer: int  # with the master copies
    gathered: int  # what is present now, beyond the above
    peak_gathered: int
    largest_bucket: int  # a reduction needs up to twice this for a moment

    @property
    def total(self) -> int:
        return self.parameters + self.gradients + self.optimizer

    def __str__(self) -> str:
        sizes = {"model state": self.total} | dict(zip(self._fields[1:], self[1:], strict=True))
        return f"rank {self.rank}: " + ", ".join(
            f"{name.replace('_', ' ')} {size / 2**20:.1f} MiB" for name, size in sizes.items()
        )


def _bytes_of(tensors: Iterable[object]) -> int:
    sizes = {}
    for tensor in tensors:
        if isinstance(tensor, Tensor):
            vector = vector_of(tensor)
            sizes[_C.storage_identity(tensor)] = (
                tensor.untyped_storage().nbytes() if vector is None else vector.kept_bytes
            )
    return sum(sizes.values())


def memory_report(model: Module) -> MemoryReport:
    """What this rank holds now. It does not communicate."""
    sharding = sharding_of("memory_report", model)
    kept = [unit.kept_bytes() for unit in sharding.units]
    states = [state for steps in sharding.steps for state in steps.optimizer.state.values() if isinstance(state, dict)]
    return MemoryReport(
        rank=sharding.group.rank(),
        parameters=sum(own for own, _ in kept),
        gradients=_bytes_of(param.grad for param in sharding.places),
        optimizer=sum(master for _, master in kept) + _bytes_of(value for state in states for value in state.values()),
        gathered=sharding.gatherer.present_bytes,
        peak_gathered=sharding.gatherer.peak_bytes,
        largest_bucket=max((unit.layout.size * unit.params[0].element_size() for unit in sharding.units), default=0),
    )
