"""Turns one size into a size for each axis. Programs import these under PyTorch's names."""

from __future__ import annotations

from collections.abc import Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _per_axis(sizes: Any, axes: int) -> tuple[Any, ...]:
    return tuple(sizes) if isinstance(sizes, Iterable) else (sizes,) * axes


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    def repeated(x: Any) -> tuple[Any, ...]:
        return _per_axis(x, n)

    repeated.__name__ = repeated.__qualname__ = name
    return repeated


_single, _pair = _ntuple(1, "_single"), _ntuple(2, "_pair")
_triple, _quadruple = _ntuple(3, "_triple"), _ntuple(4, "_quadruple")


def _reverse_repeat_tuple(t: Iterable[int], n: int) -> tuple[int, ...]:
    """With `n=2`, turns a convolution's padding into that of `pad`, which names the last axis first."""
    return tuple(item for item in tuple(t)[::-1] for _ in range(n))


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Strips `prefix`, such as a wrapper's "module.", from the keys that have it, in place."""
    for key in [key for key in state_dict if key.startswith(prefix)]:
        state_dict[key.removeprefix(prefix)] = state_dict.pop(key)
    metadata = getattr(state_dict, "_metadata", {})
    # Its keys are the modules' paths, which lack the last dot.
    for path in [path for path in metadata if path and f"{path}.".startswith(prefix)]:
        metadata[path[len(prefix) :]] = metadata.pop(path)
