"""Decorators that fit an `autograd.Function` into autocast."""

from __future__ import annotations

from eagerly import _C
from eagerly.amp.autocast_mode import autocast, get_autocast_dtype, is_autocast_enabled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _converted(values: Any, device_type: str, dtype: _C.dtype) -> Any:
    from eagerly.utils._nested import flatten, unflatten

    def convert(tensor: _C.Tensor) -> _C.Tensor:
        is_eligible = tensor.is_floating_point() and tensor.dtype is not _C.float64
        return tensor.to(dtype) if is_eligible and tensor.device.type == device_type else tensor

    tensors, outline = flatten(values)
    return unflatten([convert(tensor) for tensor in tensors], outline)


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, device_type: str, cast_inputs: _C.dtype | None = None
) -> Callable[..., Any]:
    """Notes the autocast state for `custom_bwd`. With `cast_inputs`, `forward` gets that dtype and no autocast."""
    import functools

    is_autocast_enabled(device_type)  # checks the name
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        is_enabled = is_autocast_enabled(device_type)
        ctx._dtype, ctx._fwd_used_autocast = get_autocast_dtype(device_type), is_enabled and cast_inputs is None
        if cast_inputs is None or not is_enabled:
            return fwd(ctx, *args, **kwargs)
        args, kwargs = _converted((args, kwargs), device_type, cast_inputs)
        with autocast(device_type, enabled=False):
            return fwd(ctx, *args, **kwargs)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Callable[..., Any]:
    """Runs `backward` in the autocast state that its `forward`, which needs `custom_fwd`, ran in."""
    import functools

    is_autocast_enabled(device_type)  # checks the name
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        with autocast(device_type, ctx._dtype, ctx._fwd_used_autocast):
            return bwd(ctx, *args, **kwargs)

    return backward
