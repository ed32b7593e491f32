"""Trading time for memory: a function keeps only its inputs, and runs again in backward."""

from __future__ import annotations

from _thread import _local

from eagerly import _C
from eagerly.utils._nested import flatten, unflatten
from eagerly.utils._recomputation import Call, CheckpointError, CheckpointFunction, Segment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

__all__ = [
    "CheckpointError",
    "CheckpointFunction",
    "checkpoint",
    "checkpoint_sequential",
    "noop_context_fn",
    "set_checkpoint_early_stop",
]


class _Overrides(_local):
    early_stop: bool | None = None


_overrides = _Overrides()


class set_checkpoint_early_stop:
    """A context that overrides `early_stop` for the checkpoints whose forward runs inside it."""

    def __init__(self, enable: bool) -> None:
        self._enable = enable

    def __enter__(self) -> None:
        self._earlier, _overrides.early_stop = _overrides.early_stop, self._enable

    def __exit__(self, *exception: object) -> None:
        _overrides.early_stop = self._earlier


class _NoContext:
    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


def noop_context_fn() -> tuple[Any, Any]:
    return _NoContext(), _NoContext()


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, stacklevel=4)


def _is_recording() -> bool:
    return _C.is_grad_enabled() and not _C.is_inference_mode_enabled()


def _is_reentrant(use_reentrant: bool | None) -> bool:
    if use_reentrant is None:
        _warn("checkpoint: use_reentrant should be passed explicitly. It defaults to True, but False is recommended.")
    return use_reentrant is None or use_reentrant


def _run_reentrant(function: Callable[..., Any], args: tuple[Any, ...], preserve_rng_state: bool) -> Any:
    tensors, outline = flatten((args, {}))
    if _is_recording() and not any(tensor.requires_grad for tensor in tensors):
        _warn("checkpoint: None of the inputs have requires_grad=True. Gradients will be None")
    returned_outline = None

    def run() -> list[_C.Tensor]:
        nonlocal returned_outline
        outputs, returned_outline = flatten(function(*args))
        return outputs

    outputs = CheckpointFunction.apply(Call(function, outline, preserve_rng_state), run, *tensors)
    return unflatten(outputs, returned_outline)


def checkpoint(
    function: Callable[..., Any] | None = None,
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    context_fn: Callable[[], tuple[Any, Any]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    """Returns `function(*args, **kwargs)` without keeping its intermediate tensors. With no function, a decorator.

    `preserve_rng_state` has the second run draw the same numbers from the default generator. The other options need
    `use_reentrant=False`, as do keyword arguments, `grad()` and second derivatives. `context_fn` gives a context for
    each of the two runs. `early_stop` ends the second at the last saved tensor. Its saved tensors must match the
    first's in shape, dtype and device unless `determinism_check` is "none", and `debug` has that error list them.
    """
    if function is None:
        if args or kwargs:
            raise TypeError("checkpoint: arguments were given without a function")
        return _decorator(
            use_reentrant=use_reentrant,
            preserve_rng_state=preserve_rng_state,
            context_fn=context_fn,
            determinism_check=determinism_check,
            debug=debug,
            early_stop=early_stop,
        )
    if _is_reentrant(use_reentrant):
        if kwargs:
            raise ValueError(f"Unexpected keyword arguments: {', '.join(kwargs)}; they need use_reentrant=False")
        if context_fn is not noop_context_fn or debug:
            raise ValueError("checkpoint: `context_fn` and `debug` are only supported when use_reentrant=False")
        return _run_reentrant(function, args, preserve_rng_state)

    if determinism_check not in ("default", "none"):
        raise ValueError(f"determinism_check should be one of ['default', 'none'], but got {determinism_check!r}")
    forward_context, recomputation_context = context_fn()
    if not _is_recording():
        with forward_context:
            return function(*args, **kwargs)
    tensors, outline = flatten((args, kwargs))
    segment = Segment(
        Call(function, outline, preserve_rng_state),
        tensors,
        recomputation_context,
        stops_early=early_stop if _overrides.early_stop is None else _overrides.early_stop,
        compares=determinism_check == "default",
        debug=debug,
    )
    with forward_context:
        return segment.run(args, kwargs)


def _decorator(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        import functools

        @functools.wraps(function, updated=())
        def call(*args: Any, **kwargs: Any) -> Any:
            # Bound here, the function's keywords cannot be mistaken for options.
            return checkpoint(functools.partial(function, **kwargs), *args, **options)

        return call

    return decorate


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Applies `functions`, such as a `Sequential`, in `segments` runs, and checkpoints each run but the last."""
    steps = list(functions)
    if not 0 < segments <= len(steps):
        raise ValueError(f"checkpoint_sequential: cannot cut {len(steps)} functions into {segments} segments")
    is_reentrant, length = _is_reentrant(use_reentrant), len(steps) // segments

    def chain(start: int, end: int) -> Callable[[Any], Any]:
        def run(value: Any) -> Any:
            for step in steps[start:end]:
                value = step(value)
            return value

        return run

    last = length * (segments - 1)
    for start in range(0, last, length):
        part = chain(start, start + length)
        input = checkpoint(part, input, use_reentrant=is_reentrant, preserve_rng_state=preserve_rng_state)
    return chain(last, len(steps))(input)
