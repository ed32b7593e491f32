"""What programs call to compile a model. Eagerly runs each op as it comes, so the model stays as it is."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    _T = TypeVar("_T")

__all__ = ["_assert", "compile"]

_MODES = (None, "default", "lite", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")


def unchanged(fn: _T) -> _T:
    """Returns its argument."""
    return fn


def never() -> bool:
    """False, since nothing is ever compiled, scripted or traced."""
    return False


def _assert(condition: object, message: str) -> None:
    """The `assert` of models that are meant to be traced."""
    if not condition:
        raise AssertionError(message)


def itself_or_decorator(caller: str, target: object) -> Any:
    """Serves both `@caller` and `@caller(option=...)`, where there is no target yet."""
    if target is not None and not callable(target):
        raise TypeError(f"{caller}: expected a function or a module, got {type(target).__name__}")
    return unchanged if target is None else target


def compile(
    model: Any = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: object = None,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    name: str | None = None,
    disable: bool = False,
    recompile_limit: int | None = None,
    isolate_recompiles: bool = False,
    dynamic_shapes: object = None,
) -> Any:
    """Returns `model` itself, or without one a decorator that does. The other arguments have nothing to tune."""
    if mode is not None and options is not None:
        raise RuntimeError("compile: give either mode or options, not both")
    if mode not in _MODES:
        raise RuntimeError(f"compile: there is no mode {mode!r}; the modes are {', '.join(map(str, _MODES[1:]))}")
    return itself_or_decorator("compile", model)
