"""Turning recording on and off. The mode belongs to a thread."""

from __future__ import annotations

from eagerly._C import swap_grad_enabled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])


def _resume_in_mode(generator: Generator[Any, Any, Any], mode: bool) -> Generator[Any, Any, Any]:
    """Runs a generator's own code in `mode`, and leaves its consumer's mode alone."""
    resume: Callable[[Any], Any] = generator.send
    message: Any = None
    while True:
        earlier = swap_grad_enabled(mode)
        try:
            item = resume(message)
        except StopIteration as stop:
            return stop.value
        finally:
            swap_grad_enabled(earlier)
        try:
            resume, message = generator.send, (yield item)
        except BaseException as error:
            resume, message = generator.throw, error


def _decorate(function: Function, mode: bool) -> Function:
    import functools
    import inspect

    if not callable(function) or inspect.isclass(function):
        raise TypeError(f"a grad mode decorates functions, got {function!r}")

    def call(*args: Any, **kwargs: Any) -> Any:
        earlier = swap_grad_enabled(mode)
        try:
            return function(*args, **kwargs)
        finally:
            swap_grad_enabled(earlier)

    def generate(*args: Any, **kwargs: Any) -> Any:
        return (yield from _resume_in_mode(function(*args, **kwargs), mode))

    wrapper: Any = functools.wraps(function)(generate if inspect.isgeneratorfunction(function) else call)
    decorated: Function = wrapper
    return decorated


class _FixedMode:
    _mode: bool
    _earlier: tuple[bool, ...] = ()  # a stack, since one object may be entered again

    def __new__(cls, function: Callable[..., Any] | None = None) -> Any:
        return object.__new__(cls) if function is None else _decorate(function, cls._mode)

    def __call__(self, function: Function) -> Function:
        return _decorate(function, self._mode)

    def __enter__(self) -> None:
        self._earlier += (swap_grad_enabled(self._mode),)

    def __exit__(self, *exception: object) -> None:
        swap_grad_enabled(self._earlier[-1])
        self._earlier = self._earlier[:-1]


class no_grad(_FixedMode):
    """A context manager or decorator within which ops record nothing."""

    _mode = False


class enable_grad(_FixedMode):
    """A context manager or decorator within which ops record, even inside `no_grad`."""

    _mode = True


class set_grad_enabled:
    """Sets the mode at once. As a context manager or a decorator, it also restores the earlier one."""

    def __init__(self, mode: bool) -> None:
        self._earlier = swap_grad_enabled(mode)
        self._mode = mode

    def __call__(self, function: Function) -> Function:
        swap_grad_enabled(self._earlier)
        return _decorate(function, self._mode)

    def __enter__(self) -> None:
        swap_grad_enabled(self._mode)

    def __exit__(self, *exception: object) -> None:
        swap_grad_enabled(self._earlier)
