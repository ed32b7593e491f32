"""Finding a step length that meets the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from eagerly import Tensor

_DECREASE, _CURVATURE = 1e-4, 0.9  # c1 and c2 in the conditions
_SMALLEST_MOVE = 1e-9


class Trial(NamedTuple):
    """The objective at some length along a direction, and its slope along that direction."""

    length: float
    loss: float
    slope: float
    grad: Tensor


def _cubic_minimum(a: Trial, b: Trial, lower: float, upper: float) -> float:
    """Where the cubic through two trials has its minimum, within bounds. Their middle if it has none."""
    left, right = (a, b) if a.length <= b.length else (b, a)
    width = right.length - left.length
    try:
        bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width
        root = math.sqrt(bend * bend - left.slope * right.slope)
        length = right.length - width * (right.slope + root - bend) / (right.slope - left.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        length = math.nan
    return (lower + upper) / 2 if math.isnan(length) else min(max(length, lower), upper)


def _best_first(a: Trial, b: Trial) -> tuple[Trial, Trial]:
    return (b, a) if b.loss < a.loss else (a, b)


class WolfeSearch:
    """One search. `reach` is the direction's largest element, and `retries` limits the trials after the first."""

    def __init__(self, evaluate: Callable[[float], Trial], start: Trial, reach: float, retries: int) -> None:
        self._evaluate = evaluate
        self._start = start
        self._reach = reach
        self._retries = retries

    def _falls_enough(self, trial: Trial) -> bool:
        return trial.loss <= self._start.loss + _DECREASE * trial.length * self._start.slope

    def _is_flat(self, trial: Trial) -> bool:
        return abs(trial.slope) <= -_CURVATURE * self._start.slope

    def run(self, length: float) -> Trial:
        """Lengthens the step until it passes a minimum. With no retry left, gives the best at hand."""
        previous, trial = self._start, self._evaluate(length)
        for used in range(self._retries):
            if not self._falls_enough(trial) or (used > 1 and trial.loss >= previous.loss):
                return self._narrow(*_best_first(previous, trial), self._retries - used)
            if self._is_flat(trial):
                return trial
            if trial.slope >= 0:
                return self._narrow(*_best_first(previous, trial), self._retries - used)
            least = trial.length + 0.01 * (trial.length - previous.length)
            previous, trial = trial, self._evaluate(_cubic_minimum(previous, trial, least, 10 * trial.length))
        return _best_first(self._start, trial)[0]

    def _narrow(self, best: Trial, other: Trial, retries: int) -> Trial:
        """Shrinks an interval that holds a minimum."""
        crept = False
        for _ in range(retries):
            lower, upper = sorted((best.length, other.length))
            if (upper - lower) * self._reach < _SMALLEST_MOVE:
                break
            length = _cubic_minimum(best, other, lower, upper)
            # A trial beside an end hardly shrinks the interval, so two in a row are not allowed.
            margin = 0.1 * (upper - lower)
            inner = min(max(length, lower + margin), upper - margin)
            crept = length != inner and not crept and lower < length < upper
            trial = self._evaluate(length if crept else inner)
            if not self._falls_enough(trial) or trial.loss >= best.loss:
                best, other = _best_first(best, trial)
            elif self._is_flat(trial):
                return trial
            else:
                best, other = trial, best if trial.slope * (other.length - best.length) >= 0 else other
        return best
