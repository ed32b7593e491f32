"""The older spellings of mixed precision, which mean the device "cuda"."""

from __future__ import annotations

from functools import partial

from eagerly import _C
from eagerly.amp import _custom_functions, autocast_mode, grad_scaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]

custom_fwd = partial(_custom_functions.custom_fwd, device_type="cuda")
custom_bwd = partial(_custom_functions.custom_bwd, device_type="cuda")


class autocast(autocast_mode.autocast):
    def __init__(self, enabled: bool = True, dtype: _C.dtype = _C.float16, cache_enabled: bool = True) -> None:
        super().__init__("cuda", dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


class GradScaler(grad_scaler.GradScaler):
    def __init__(
        self,
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        super().__init__("cuda", init_scale, growth_factor, backoff_factor, growth_interval, enabled)
