"""oneDNN's switches. They read back, and have no say in which kernel the CPU runs."""

from __future__ import annotations

from contextlib import AbstractContextManager

from eagerly.backends._switches import switched

enabled = True
deterministic = False
allow_tf32: bool | None = None
fp32_precision = "none"


def is_available() -> bool:
    """False, since there are no tensors in oneDNN's layout."""
    return False


def flags(
    enabled: bool | None = False,
    deterministic: bool | None = False,
    allow_tf32: bool | None = True,
    fp32_precision: str | None = "none",
) -> AbstractContextManager[None]:
    return switched(globals(), **locals())
