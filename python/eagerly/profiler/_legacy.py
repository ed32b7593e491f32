"""The profile as `autograd.profiler` spells it."""

from __future__ import annotations

from typing import Any

from eagerly.profiler import profiler
from eagerly.profiler._events import EventList, FunctionEventAvg
from eagerly.profiler.profiler import ProfilerActivity


class profile(profiler.profile):
    """With `use_device`, ops wait for their device. Unless `enabled`, nothing is recorded and `with` gives None."""

    def __init__(self, enabled: bool = True, *, use_device: str | None = None, **options: Any) -> None:
        devices = [] if use_device is None else [ProfilerActivity.PrivateUse1]
        super().__init__(activities=[ProfilerActivity.CPU, *devices], **options)
        self.enabled, self.use_device = enabled, use_device

    def __enter__(self) -> Any:
        return super().__enter__() if self.enabled else None

    def __exit__(self, *exception: object) -> None:
        if self.enabled:
            self.stop()

    @property
    def function_events(self) -> EventList:
        return self.events()

    @property
    def self_cpu_time_total(self) -> float:
        return self.events().self_cpu_time_total

    def total_average(self) -> FunctionEventAvg:
        return self.events().total_average()

    def table(self, *args: Any, **kwargs: Any) -> str:
        return self.events().table(*args, **kwargs)

    def __str__(self) -> str:
        return "<unfinished profile>" if self._events is None else self.table()
