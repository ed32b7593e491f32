"""`shard`, and what it attaches to a model."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import eagerly
from eagerly import _C, Tensor
from eagerly.distributed import ProcessGroup
from eagerly.nn.modules.module import Module
from eagerly.optim.optimizer import Optimizer
from eagerly.zero._gathering import Gatherer
from eagerly.zero._module_hooks import Attached, LeftBehind, convert_inputs, gather_around_calls, load_into_masters
from eagerly.zero._planning import Named, UnitChoice, buckets_of, checked_parameters, units_of
from eagerly.zero._ranks import broadcast_buffers, group_or_world, new_label_suffix, require_same_model, should_overlap
from eagerly.zero._reducing import Reducer
from eagerly.zero._stepping import ShardedSteps, check_optimizers
from eagerly.zero._unit import Unit, bucket_of

Model = TypeVar("Model", bound=Module)
Optimizers = TypeVar("Optimizers", bound=Optimizer | Sequence[Optimizer] | None)

_ATTRIBUTE = "_zero_sharding"


class Sharding(LeftBehind):
    def __init__(self, units: list[Unit], gatherer: Gatherer, stage: int, overlaps: bool) -> None:
        self.units, self.gatherer, self.stage = units, gatherer, stage
        self.group = gatherer.group
        self.places = {param: (unit, index) for unit in units for index, param in enumerate(unit.params)}
        # Backward tends to reach the parameters in the reverse of the model's order.
        self.reducer = Reducer(units[::-1], gatherer, stage, overlaps)
        self.steps: list[ShardedSteps] = []

    def settle(self) -> None:
        """Carries every write to the parameters into the pieces."""
        moved = {unit: indices for unit in self.units if (indices := unit.moved_indices())}
        with eagerly.no_grad():
            for unit, indices in moved.items():
                for index in indices:
                    unit.check_reclaimable(index)
            # All are copied first, since one may lie in another's place.
            values = {unit: {index: unit.params[index].clone() for index in indices} for unit, indices in moved.items()}
            for unit, own in values.items():
                unit.reclaim(own)
            self.gatherer.finish()

    def publish(self, units: Sequence[Unit], changed: Iterable[Tensor] | None = None) -> None:
        """Carries the pieces of those units to the parameters, of which by default all have changed."""
        with eagerly.no_grad():
            for unit in units:
                unit.publish()
            if vectors := [unit.vector for unit in units if unit.vector is not None]:
                self.gatherer.refresh(vectors)
        for param in [param for unit in units for param in unit.params] if changed is None else changed:
            _C.increment_version(param)


def sharding_of(caller: str, model: Module) -> Sharding:
    sharding = vars(model).get(_ATTRIBUTE) if isinstance(model, Module) else None
    if not isinstance(sharding, Sharding):
        raise ValueError(
            f"{caller}: expected the model that zero.shard returned, got an unsharded {type(model).__name__}"
        )
    return sharding


def _check_options(stage: int, compute_dtype: eagerly.dtype | None, bucket_bytes: int) -> None:
    if type(stage) is not int or not 0 <= stage <= 3:
        raise ValueError(f"shard: stage must be 0, 1, 2 or 3, got {stage!r}")
    if compute_dtype not in (None, eagerly.bfloat16):
        raise ValueError(f"shard: compute_dtype must be bfloat16 or None, got {compute_dtype!r}")
    if type(bucket_bytes) is not int or bucket_bytes < 1:
        raise ValueError(f"shard: bucket_bytes must be a positive int, got {bucket_bytes!r}")


def _check_unsharded(model: Module, named: Named) -> None:
    if vars(model).get(_ATTRIBUTE) is not None:
        raise ValueError("shard: the model is already sharded")
    if any(bucket_of(param) for _, param in named):
        gc.collect()  # the wrapper may have been dropped
    for name, param in named:
        if bucket_of(param) is not None:
            raise ValueError(f"shard: {name!r} already belongs to a sharded model or a DistributedDataParallel")


def shard(
    model: Model,
    optimizer: Optimizers,
    stage: int,
    *,
    units: UnitChoice = (),
    compute_dtype: eagerly.dtype | None = None,
    offload_optimizer: bool = False,
    bucket_bytes: int = 8 << 20,
    overlap: bool | None = None,
    group: ProcessGroup | None = None,
) -> tuple[Model, Optimizers]:
    """Makes a model and its optimizer, or a list of those or None, train as one over the ranks. Returns the same two.

    Stage 0 averages gradients; 1 also shards the optimizer's state, 2 the gradients and 3 the parameters. The model
    starts from rank 0's values. docs/zero.md describes the options.
    """
    _check_options(stage, compute_dtype, bucket_bytes)
    named = checked_parameters("shard", model)
    _check_unsharded(model, named)
    given: Any = optimizer
    optimizers = [] if given is None else list(given) if isinstance(given, (list, tuple)) else [given]
    check_optimizers(optimizers, {param: name for name, param in named})
    plan: list[tuple[Named, list[Module]]] = units_of(model, named, units)
    if stage < 3:
        plan = [(bucket, []) for bucket in buckets_of(named, bucket_bytes)]
    group = group_or_world("shard", group)
    overlaps = should_overlap(overlap, group, named)
    settings = stage, compute_dtype, overlaps, [[name for name, _ in members] for members, _ in plan]
    require_same_model("shard", group, model, settings)

    gatherer = Gatherer(group, prefetches=overlaps, suffix=new_label_suffix(group))
    with eagerly.no_grad():
        broadcast_buffers(model, group)
        made = {Unit(own, gatherer, stage, compute_dtype, bool(offload_optimizer)): callers for own, callers in plan}
        uses: dict[Module, list[Unit]] = {}
        for unit, callers in made.items():
            for caller in callers:
                uses.setdefault(caller, []).append(unit)
        sharding = vars(model)[_ATTRIBUTE] = Sharding(list(made), gatherer, stage, overlaps)
        sharding.reducer.keep_together(uses.values())
        sharding.steps += [ShardedSteps(each, sharding) for each in optimizers]
    if not hasattr(type(model), "no_sync"):
        vars(model)["no_sync"] = Attached(sharding.reducer.no_sync, in_copies=nullcontext)
    if stage == 3:
        gather_around_calls(model, gatherer, uses)
    if compute_dtype is not None:
        convert_inputs(model, compute_dtype)
        load_into_masters(model, sharding.places)
    # The blocks of the unsharded parameters are of no further use.
    for device in {param.device for _, param in named}:
        _C.empty_cache(device)
    return model, optimizer
