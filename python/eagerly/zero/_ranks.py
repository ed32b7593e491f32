"""What the ranks agree on before they train."""

from __future__ import annotations

from itertools import zip_longest
from weakref import WeakKeyDictionary

from eagerly import distributed
from eagerly.distributed import ProcessGroup
from eagerly.nn.modules.module import Module
from eagerly.zero._planning import Named

_model_counts: WeakKeyDictionary[ProcessGroup, int] = WeakKeyDictionary()


def group_or_world(caller: str, group: ProcessGroup | None) -> ProcessGroup:
    if group is None:
        if not distributed.is_initialized():
            distributed.init_process_group()
        group = distributed.group.WORLD
    if not isinstance(group, ProcessGroup):
        raise TypeError(f"{caller}: group must be a process group that this rank is in, got {group!r}")
    return group


def should_overlap(choice: bool | None, group: ProcessGroup, named: Named) -> bool:
    """Within one host's memory, communicating is copying, by the very cores that it would overlap with."""
    if choice is not None:
        return bool(choice)
    return group.size() > 1 and (group.spans_hosts or not all(param.is_cpu for _, param in named))


def new_label_suffix(group: ProcessGroup) -> str:
    """What tells the next model from the group's earlier ones."""
    number = _model_counts[group] = _model_counts.get(group, 0) + 1
    return f" of model {number}" if number > 1 else ""


def require_same_model(caller: str, group: ProcessGroup, model: Module, settings: object) -> None:
    tensors = [*model.named_parameters(), *model.named_buffers()]
    own = [f"{name!r}, {t.dtype} {tuple(t.shape)}{'' if t.requires_grad else ', not trained'}" for name, t in tensors]
    told: list[tuple[list[str], str]] = [([], "")] * group.size()
    distributed.all_gather_object(told, (own, repr(settings)), group)
    for rank, (theirs, their_settings) in enumerate(told):
        for first, other in zip_longest(told[0][0], theirs, fillvalue="nothing"):
            if first != other:
                raise RuntimeError(f"{caller}: the models differ: rank 0 has {first}, where rank {rank} has {other}")
        if their_settings != told[0][1]:
            raise RuntimeError(f"{caller}: ranks 0 and {rank} were given different options")


def broadcast_buffers(model: Module, group: ProcessGroup) -> None:
    for name, buffer in model.named_buffers():
        # Through a copy, since a buffer may be expanded, or saved for a backward pass that is still to come.
        first = buffer.detach().clone()
        group._broadcast(first, 0, label=f"the buffer {name!r}")
        if group.rank() != 0 and not first.equal(buffer):
            if 0 in buffer.stride():
                buffer.data = first
            else:
                buffer.data.copy_(first)
