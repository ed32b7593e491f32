"""Has both libraries round alike on every x86 processor with AVX2, so that a verdict holds on the next machine.

A result that is arbitrated in float64 is allowed a multiple of PyTorch's own error, which changes with its vector width
and with the code that MKL picks for a vendor.
"""

import os
from pathlib import Path

_AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_CBWR": "COMPATIBLE",  # the only branch that MKL takes on other vendors' processors too
    "OPENBLAS_CORETYPE": "Haswell",
    "EAGERLY_CPU_TARGET": "avx2",
}


def pin_instructions(description: Path = Path("/proc/cpuinfo")) -> None:
    """Must precede the import of either library. A variable that is already set is kept."""
    if description.exists() and "avx2" in description.read_text().split():
        os.environ.update(_AVX2_ONLY | dict(os.environ))
