"""The switches of CUDA's products and attention. They read back, and change nothing on the CPU."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from eagerly._settings import get_float32_matmul_precision, set_float32_matmul_precision
from eagerly.backend import _discovery
from eagerly.backends._switches import switched


class _Matmul:
    __slots__ = (
        "allow_bf16_reduced_precision_reduction",
        "allow_fp16_accumulation",
        "allow_fp16_reduced_precision_reduction",
        "fp32_precision",
    )

    def __init__(self) -> None:
        self.allow_bf16_reduced_precision_reduction = self.allow_fp16_reduced_precision_reduction = True
        self.allow_fp16_accumulation = False
        self.fp32_precision = "none"

    @property
    def allow_tf32(self) -> bool:
        """Another view of `set_float32_matmul_precision`."""
        return get_float32_matmul_precision() != "highest"

    @allow_tf32.setter
    def allow_tf32(self, allow: bool) -> None:
        set_float32_matmul_precision("high" if allow else "highest")


matmul = _Matmul()

_attention = dict.fromkeys(("enable_flash", "enable_math", "enable_mem_efficient", "enable_cudnn"), True)


def _attention_switch(name: str) -> tuple[Callable[[bool], None], Callable[[], bool]]:
    return lambda enabled: _attention.update({name: enabled}), lambda: _attention[name]


enable_flash_sdp, flash_sdp_enabled = _attention_switch("enable_flash")
enable_math_sdp, math_sdp_enabled = _attention_switch("enable_math")
enable_mem_efficient_sdp, mem_efficient_sdp_enabled = _attention_switch("enable_mem_efficient")
enable_cudnn_sdp, cudnn_sdp_enabled = _attention_switch("enable_cudnn")


def sdp_kernel(
    enable_flash: bool = True, enable_math: bool = True, enable_mem_efficient: bool = True, enable_cudnn: bool = True
) -> AbstractContextManager[None]:
    return switched(_attention, **locals())


def is_built() -> bool:
    """Whether a backend named "cuda" is installed or loaded."""
    return "cuda" in _discovery.published
