"""When a tensor of ours matches PyTorch's."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TOLERANCE = 1e-4  # of the tensor's largest value
ERROR_FACTOR = 4  # times PyTorch's own error


def ratio(part: float, whole: float) -> float:
    return 0.0 if part == 0 else part / whole if whole else math.inf


def distance(a: Path, b: Path) -> float:
    """The largest difference between two stored tensors. It is infinite for a NaN, or if their shapes differ."""
    x, y = np.load(a, mmap_mode="r"), np.load(b, mmap_mode="r")
    largest = float(np.abs(x - y).max()) if x.shape == y.shape else math.inf
    return math.inf if math.isnan(largest) else largest


@dataclass
class Difference:
    kind: str
    name: str
    # From PyTorch's float32 result, over that result's largest value.
    relative: float
    # Our distance from the float64 result over PyTorch's, if `relative` is too large.
    error_ratio: float | None = None

    @property
    def close(self) -> bool:
        return self.relative <= TOLERANCE

    @property
    def passes(self) -> bool:
        return self.close or (self.error_ratio is not None and self.error_ratio <= ERROR_FACTOR)


def relative_difference(ours: Path, theirs: Path) -> float:
    return ratio(distance(ours, theirs), float(np.abs(np.load(theirs, mmap_mode="r")).max()))


def error_ratio(ours: Path, theirs: Path, exact: Path) -> float:
    their_error = distance(theirs, exact)
    return ratio(distance(ours, exact), their_error) if math.isfinite(their_error) else math.inf
