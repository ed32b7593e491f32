"""How far a device's tensor may be from the CPU's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import eagerly
from eagerly import Tensor
from eagerly._samples.arrays import EPSILON, dtype_name, to_numpy
from eagerly.backend.check.job import Mismatch
from eagerly.codegen.model import Op

_SMALLEST_NORMAL = {"float16": 2.0**-14, "bfloat16": 2.0**-126, "float32": 2.0**-126, "float64": 2.0**-1022}


@dataclass(frozen=True)
class Tolerance:
    """In epsilons of each dtype, times `1 + |expected|`, or times `|expected|` alone if it is relative."""

    half: int
    float32: int
    float64: int
    is_relative: bool = False


EXACT = Tolerance(0, 0, 0)
RELATIVE = Tolerance(1, 16, 16, is_relative=True)
TIGHT = Tolerance(1, 16, 16)
LOOSE = Tolerance(4, 512, 8192)


def tolerance_of_kernel(op: Op) -> Tolerance:
    if op.name in ("copy_", "fill_"):
        return EXACT
    # Libraries bound lgamma's error near its zeros only absolutely.
    if op.elementwise and op.primitive and len(op.params) == 1 and op.name != "lgamma":
        return RELATIVE
    return TIGHT if op.elementwise else LOOSE


def compare(what: str, actual: Tensor, expected: Tensor, tolerance: Tolerance = EXACT) -> None:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        described = [f"{tuple(tensor.shape)} {dtype_name(tensor.dtype)}" for tensor in (actual, expected)]
        raise Mismatch(f"{what} is {described[0]}, but {described[1]} on the CPU")
    if expected.dtype is eagerly.bool:  # NumPy would take any byte but 0 for true
        actual, expected = actual.cpu().view(eagerly.uint8), expected.view(eagerly.uint8)
    got, wanted = to_numpy(actual), to_numpy(expected)
    differs = got != wanted
    if not differs.any():
        return
    if (dtype := dtype_name(expected.dtype)) in EPSILON:
        limit = getattr(tolerance, dtype, tolerance.half) * EPSILON[dtype]
        with np.errstate(all="ignore"):
            scale = np.abs(wanted.astype(np.float64)) + (_SMALLEST_NORMAL[dtype] if tolerance.is_relative else 1)
            is_near = np.abs(got.astype(np.float64) - wanted) / scale <= limit
        differs = differs & ~is_near & ~(np.isnan(got) & np.isnan(wanted))
    if differs.any():
        at = tuple(int(i) for i in np.argwhere(differs)[0])
        raise Mismatch(
            f"{what} differs in {int(differs.sum())} of {got.size} elements: at {list(at)} it is {got[at]}, "
            f"but {wanted[at]} on the CPU"
        )
