"""Dividing a model's parameters into buckets and units."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

from eagerly import _C, Tensor
from eagerly.nn.modules.module import Module
from eagerly.nn.parameter import is_lazy

Named = list[tuple[str, Tensor]]
Choice = Module | type[Module]
UnitChoice = Choice | Iterable[Choice]


def checked_parameters(caller: str, model: Module) -> Named:
    if not isinstance(model, Module):
        raise TypeError(f"{caller}: expected an nn.Module, got {type(model).__name__}")
    named: Named = list(model.named_parameters())
    for name, param in named:
        if is_lazy(param):
            raise RuntimeError(f"{caller}: {name!r} has no shape yet; first call the model once")
        if param.is_meta:
            raise RuntimeError(f"{caller}: {name!r} is on meta and has no values; build the model within zero.Init()")
    _check_apart(caller, named)
    return named


def _check_apart(caller: str, named: Named) -> None:
    """Laying parameters out anew would silently untie those that overlap. Slices with gaps may interleave."""
    spans = sorted(
        (_C.storage_identity(param), param.storage_offset(), param.numel() if param.is_contiguous() else 1, name)
        for name, param in named
        if param.numel()
    )
    for (storage, start, count, name), (next_storage, next_start, _, next_name) in pairwise(spans):
        if storage == next_storage and next_start < start + count:
            raise RuntimeError(
                f"{caller}: {name!r} and {next_name!r} share memory; tie them by assigning one Parameter"
            )


def _by_kind(named: Named) -> list[Named]:
    kinds: dict[object, Named] = {}
    for name, param in named:
        kinds.setdefault((param.dtype, param.device, param.requires_grad), []).append((name, param))
    return list(kinds.values())


def buckets_of(named: Named, limit: int) -> list[Named]:
    """Runs of at most `limit` bytes, or of one parameter, in the model's order."""
    buckets: list[Named] = []
    for kind in _by_kind(named):
        size = limit + 1
        for name, param in kind:
            size += param.nbytes
            if size > limit:
                buckets.append([])
                size = param.nbytes
            buckets[-1].append((name, param))
    positions = {name: position for position, (name, _) in enumerate(named)}
    return sorted(buckets, key=lambda bucket: positions[bucket[0][0]])


def _owners(
    module: Module, chosen: list[Choice], caller: Module, within: Module | None
) -> Iterator[tuple[Module, Module, Module]]:
    """Each module, with the one whose unit its parameters join, and the one whose calls gather that."""
    if type(module).forward is not Module.forward:  # a list of modules is never called itself
        caller = module if within is None else caller
    if within is None and any(
        module is choice or (isinstance(choice, type) and isinstance(module, choice)) for choice in chosen
    ):
        within = module
    yield module, module if within is None else within, caller
    for child in module.children():
        yield from _owners(child, chosen, caller, within)


def units_of(model: Module, named: Named, units: UnitChoice) -> list[tuple[Named, list[Module]]]:
    """Each module's own parameters, or all those of a chosen module, with the modules whose calls gather them."""
    chosen = [units] if isinstance(units, (Module, type)) else list(units)
    members = set(model.modules())
    for choice in chosen:
        if not (
            choice in members if isinstance(choice, Module) else isinstance(choice, type) and issubclass(choice, Module)
        ):
            raise ValueError(f"shard: units must be modules of the model or classes of module, got {choice!r}")
    names = {param: name for name, param in named}
    groups: dict[Module, Named] = {}
    callers: dict[Tensor, dict[Module, None]] = {}
    for module, owner, caller in _owners(model, chosen, model, None):
        for param in module.parameters(recurse=False):
            if param not in callers:  # a tied parameter joins its first owner
                groups.setdefault(owner, []).append((names[param], param))
            callers.setdefault(param, {})[caller] = None
    kinds = [kind for group in groups.values() for kind in _by_kind(group)]
    return [(kind, list({caller: None for _, param in kind for caller in callers[param]})) for kind in kinds]
