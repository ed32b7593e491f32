"""Taking the tensors out of nested containers, and putting others back."""

from __future__ import annotations

from eagerly._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


class _Slot(int):
    """Stands for the tensor at this position."""


def _replace(value: Any, kind: type, replacement: Callable[[Any], Any]) -> Any:
    """Other containers cannot be rebuilt without knowing their constructors, and stay as they are."""
    if isinstance(value, kind):
        return replacement(value)
    container = type(value)
    if container is dict:
        return {key: _replace(item, kind, replacement) for key, item in value.items()}
    if container is list or container is tuple:
        return container([_replace(item, kind, replacement) for item in value])
    if isinstance(value, tuple) and hasattr(container, "_make"):
        return container._make([_replace(item, kind, replacement) for item in value])
    return value


def flatten(value: Any) -> tuple[list[Tensor], Any]:
    """The distinct tensors in lists, tuples, named tuples and dicts, and a copy of those containers without them."""
    tensors: list[Tensor] = []
    slots: dict[int, _Slot] = {}

    def take(tensor: Tensor) -> _Slot:
        if id(tensor) not in slots:
            slots[id(tensor)] = _Slot(len(tensors))
            tensors.append(tensor)
        return slots[id(tensor)]

    return tensors, _replace(value, Tensor, take)


def unflatten(tensors: Sequence[Tensor], outline: Any) -> Any:
    return _replace(outline, _Slot, tensors.__getitem__)
