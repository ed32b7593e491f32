"""Hints to PyTorch's compiler. Nothing is compiled here, so they change nothing."""

from __future__ import annotations

from eagerly._compilers import compile, itself_or_decorator, never, unchanged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = [
    "allow_in_graph",
    "assume_constant_result",
    "compile",
    "cudagraph_mark_step_begin",
    "disable",
    "is_compiling",
    "is_dynamo_compiling",
    "is_exporting",
    "reset",
]

is_compiling = is_dynamo_compiling = is_exporting = never
allow_in_graph = assume_constant_result = unchanged


def disable(fn: Any = None, recursive: bool = True, *, reason: str | None = None) -> Any:
    return itself_or_decorator("disable", fn)


def reset() -> None:
    """There is no compiled code to forget."""


def cudagraph_mark_step_begin() -> None:
    """No graph is being recorded."""
