"""cuDNN's switches. They read back, and change nothing on the CPU."""

from __future__ import annotations

from contextlib import AbstractContextManager
from types import SimpleNamespace

from eagerly.backends._switches import switched

enabled = allow_tf32 = True
benchmark = deterministic = False
benchmark_limit = 10
fp32_precision = "none"
depthwise_kernel = "auto"
conv, rnn = SimpleNamespace(fp32_precision="tf32"), SimpleNamespace(fp32_precision="tf32")


def is_available() -> bool:
    return False


def version() -> int | None:
    return None


def flags(
    enabled: bool | None = False,
    benchmark: bool | None = False,
    benchmark_limit: int | None = 10,
    deterministic: bool | None = False,
    allow_tf32: bool | None = True,
    fp32_precision: str | None = "none",
    depthwise_kernel: str | None = "auto",
) -> AbstractContextManager[None]:
    return switched(globals(), **locals())
