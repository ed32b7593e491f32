"""Turning recording on and off. The mode belongs to a thread."""

from __future__ import annotations

from eagerly._C import swap_grad_enabled, swap_inference_mode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Any, TypeVar, overload

    from typing_extensions import Self

    Function = TypeVar("Function", bound=Callable[..., Any])


def _resume_in_mode(
    generator: Generator[Any, Any, Any], swap: Callable[[Any], Any], mode: object
) -> Generator[Any, Any, Any]:
    """Runs a generator's own code in `mode`, and leaves its consumer's mode alone."""
    resume: Callable[[Any], Any] = generator.send
    message: Any = None
    while True:
        earlier = swap(mode)
        try:
            item = resume(message)
        except StopIteration as stop:
            return stop.value
        finally:
            swap(earlier)
        try:
            resume, message = generator.send, (yield item)
        except BaseException as error:
            resume, message = generator.throw, error


def _decorate(function: Function, swap: Callable[[Any], Any], mode: object) -> Function:
    import functools
    import inspect

    if not callable(function) or inspect.isclass(function):
        raise TypeError(f"a grad mode decorates functions, got {function!r}")

    def call(*args: Any, **kwargs: Any) -> Any:
        earlier = swap(mode)
        try:
            return function(*args, **kwargs)
        finally:
            swap(earlier)

    def generate(*args: Any, **kwargs: Any) -> Any:
        return (yield from _resume_in_mode(function(*args, **kwargs), swap, mode))

    wrapper: Any = functools.wraps(function)(generate if inspect.isgeneratorfunction(function) else call)
    decorated: Function = wrapper
    return decorated


class _FixedMode:
    _mode: bool
    _earlier: tuple[bool, ...] = ()  # a stack, since one object may be entered again

    if TYPE_CHECKING:

        @overload
        def __new__(cls) -> Self: ...
        @overload
        def __new__(cls, function: Function) -> Function: ...  # type: ignore[misc]
        def __new__(cls, function: Any = None) -> Any: ...
    else:

        def __new__(cls, function=None):
            return object.__new__(cls) if function is None else _decorate(function, swap_grad_enabled, cls._mode)

    def __call__(self, function: Function) -> Function:
        return _decorate(function, swap_grad_enabled, self._mode)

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
        return _decorate(function, swap_grad_enabled, self._mode)

    def __enter__(self) -> None:
        swap_grad_enabled(self._mode)

    def __exit__(self, *exception: object) -> None:
        swap_grad_enabled(self._earlier)


def _swap_both(modes: tuple[bool, bool]) -> tuple[bool, bool]:
    return swap_inference_mode(modes[0]), swap_grad_enabled(modes[1])


class inference_mode:
    """Like `no_grad`, except that `enable_grad` cannot undo it, and that new tensors are inference tensors.

    Outside, those cannot be saved for backward, changed in place or made to require grad.
    """

    _earlier: tuple[tuple[bool, bool], ...] = ()
    _modes: tuple[bool, bool]

    if TYPE_CHECKING:

        @overload
        def __new__(cls, mode: bool = True) -> Self: ...
        @overload
        def __new__(cls, mode: Function) -> Function: ...  # type: ignore[misc]
        def __new__(cls, mode: Any = True) -> Any: ...
    else:

        def __new__(cls, mode=True):
            return object.__new__(cls) if isinstance(mode, bool) else _decorate(mode, _swap_both, (True, False))

        def __init__(self, mode=True):
            self._modes = (mode, not mode)

    def __call__(self, function: Function) -> Function:
        return _decorate(function, _swap_both, self._modes)

    def __enter__(self) -> None:
        self._earlier += (_swap_both(self._modes),)

    def __exit__(self, *exception: object) -> None:
        _swap_both(self._earlier[-1])
        self._earlier = self._earlier[:-1]
