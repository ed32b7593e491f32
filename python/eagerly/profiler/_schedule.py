"""Which steps of a loop are profiled."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum


class ProfilerAction(Enum):
    NONE = 0
    WARMUP = 1
    RECORD = 2
    RECORD_AND_SAVE = 3


def schedule(
    *, wait: int, warmup: int, active: int, repeat: int = 0, skip_first: int = 0, skip_first_wait: int = 0
) -> Callable[[int], ProfilerAction]:
    """After `skip_first` steps, `repeat` cycles (or endless ones, for 0) of waiting, warming up and recording."""
    if min(wait, warmup, repeat, skip_first) < 0 or active < 1:
        raise AssertionError("schedule: active must be at least 1, and the other counts at least 0")
    length = wait + warmup + active

    def action_at(step: int) -> ProfilerAction:
        if step < skip_first:
            return ProfilerAction.NONE
        cycle, phase = divmod(step - skip_first + (wait if skip_first_wait else 0), length)
        if phase < wait or 0 < repeat <= cycle:
            return ProfilerAction.NONE
        if phase < wait + warmup:
            return ProfilerAction.WARMUP
        return ProfilerAction.RECORD_AND_SAVE if phase == length - 1 else ProfilerAction.RECORD

    return action_at
