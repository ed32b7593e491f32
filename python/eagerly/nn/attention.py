"""The choice among the kernels of attention, which reads back from `backends.cuda` and changes nothing on the CPU."""

from __future__ import annotations

from enum import Enum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(Enum):
    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


def sdpa_kernel(backends: list[SDPBackend] | SDPBackend, set_priority: bool = False) -> AbstractContextManager[None]:
    """Enables only these within a `with`. A device has one kernel, so their order has no effect either."""
    from eagerly.backends.cuda import sdp_kernel

    chosen = backends if isinstance(backends, list) else [backends]
    if not all(isinstance(backend, SDPBackend) for backend in chosen):
        raise AssertionError(f"sdpa_kernel: expected an SDPBackend or a list of them, got {backends!r}")
    kinds = SDPBackend.FLASH_ATTENTION, SDPBackend.MATH, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION
    return sdp_kernel(*(kind in chosen for kind in kinds))
