"""The older home of the profiler's names."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> Any:
    if name not in ("profile", "record_function"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from eagerly import profiler

    return getattr(profiler, name)
