"""TorchScript's decorators and queries. Code stays Python, so there is no `trace`, `save` or `load`."""

from __future__ import annotations

from eagerly._compilers import itself_or_decorator, never, unchanged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    _T = TypeVar("_T")

is_scripting = is_tracing = never
export = unused = script_if_tracing = unchanged


def script(obj: _T, optimize: bool | None = None, *, example_inputs: object = None) -> _T:
    """Returns the function, class or module itself."""
    return obj


def ignore(drop: Any = False, **kwargs: object) -> Any:
    return itself_or_decorator("ignore", None if isinstance(drop, bool) else drop)


def annotate(the_type: object, the_value: _T) -> _T:
    return the_value
