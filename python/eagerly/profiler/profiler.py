"""Starting, stepping and stopping a profile."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from enum import Enum

from eagerly import _C
from eagerly.profiler._events import EventList
from eagerly.profiler._schedule import ProfilerAction


class ProfilerActivity(Enum):
    """Any but the first has ops wait for their device, whichever it is, so that their times include its work."""

    CPU = 0
    XPU = 1
    CUDA = 2
    PrivateUse1 = 5


def supported_activities() -> set[ProfilerActivity]:
    kinds = set(_C.device_types()) - {"cpu", "meta"}
    return {ProfilerActivity.CPU} | {
        ProfilerActivity.CUDA if k == "cuda" else ProfilerActivity.PrivateUse1 for k in kinds
    }


class profile:
    """Records the ops and backward nodes of the thread that starts it.

    With a `schedule`, `step()` moves through it, and `on_trace_ready` gets the profile at the end of each cycle. Memory
    is always counted, whatever `profile_memory` is.
    """

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], object] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        acc_events: bool = False,
    ) -> None:
        for name, value in (("with_stack", with_stack), ("with_flops", with_flops), ("with_modules", with_modules)):
            if value:
                raise NotImplementedError(f"profile: {name}=True is not supported; record_function names a stretch")
        self.activities = supported_activities() if activities is None else set(activities)
        if not self.activities or not all(isinstance(activity, ProfilerActivity) for activity in self.activities):
            raise TypeError(f"profile: activities must hold at least one ProfilerActivity, got {activities!r}")
        self.schedule, self.on_trace_ready = schedule, on_trace_ready
        self.record_shapes, self.profile_memory, self.acc_events = record_shapes, profile_memory, acc_events
        self.step_num = 0
        self.current_action = ProfilerAction.NONE
        self._events: EventList | None = None
        self._is_running = self._is_recording = False
        self._step_span: object = None

    @property
    def _times_devices(self) -> bool:
        return self.activities != {ProfilerActivity.CPU}

    def _next_action(self) -> ProfilerAction:
        return ProfilerAction.RECORD if self.schedule is None else self.schedule(self.step_num)

    def _begin_step(self, action: ProfilerAction) -> None:
        if action in (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE):
            if not self._is_recording:
                _C.start_profile(bool(self.record_shapes), self._times_devices)
                self._is_recording = True
            if self.schedule is not None:
                self._step_span = _C.begin_span("ProfilerStep*")
        self.current_action = action

    def _finish_cycle(self) -> None:
        if not self._is_recording:
            return
        events = EventList._from_rows(_C.stop_profile(), self._times_devices)
        self._is_recording = False
        self._events = EventList([*self._events, *events]) if self.acc_events and self._events else events
        if self.on_trace_ready is not None:
            self.on_trace_ready(self)

    def start(self) -> None:
        if self._is_running:
            raise RuntimeError("profile: it is already running")
        self._begin_step(self._next_action())
        self._is_running = True

    def step(self) -> None:
        """Marks the end of one step of a loop."""
        if not self._is_running:
            raise RuntimeError("profile: step() needs a running profile")
        self._step_span = None
        self.step_num += 1
        action = self._next_action()
        if self.current_action is ProfilerAction.RECORD_AND_SAVE or action.value < ProfilerAction.RECORD.value:
            self._finish_cycle()
        self._begin_step(action)

    def stop(self) -> None:
        if not self._is_running:
            raise RuntimeError("profile: it is not running")
        if self._is_recording and not _C.is_profiling():
            raise RuntimeError("profile: it must be stopped by the thread that started it")
        self._step_span = None
        self._is_running = False
        self._finish_cycle()

    def __enter__(self) -> profile:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def events(self) -> EventList:
        """Those of the last cycle, or with `acc_events` of all."""
        if self._events is None:
            raise RuntimeError("profile: nothing is recorded yet; stop it first, or let its schedule finish a cycle")
        return self._events

    def key_averages(self, group_by_input_shape: bool = False) -> EventList:
        if group_by_input_shape and not self.record_shapes:
            raise RuntimeError("key_averages: group_by_input_shape needs record_shapes=True")
        return self.events().key_averages(group_by_input_shape)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        self.events().export_chrome_trace(path)


def tensorboard_trace_handler(
    dir_name: str | os.PathLike[str], worker_name: str | None = None, use_gzip: bool = False
) -> Callable[[profile], None]:
    """For `on_trace_ready`: writes each cycle's Chrome trace into a folder."""

    def write(finished: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        name = f"{worker_name or os.getpid()}.{time.time_ns()}.pt.trace.json{'.gz' if use_gzip else ''}"
        finished.export_chrome_trace(os.path.join(dir_name, name))

    return write
