"""What a profile holds: events, and their totals by name. Times are in microseconds."""

from __future__ import annotations

import json
import os
from collections import namedtuple
from collections.abc import Iterable, Sequence
from typing import Any

from eagerly.profiler._table import format_table

KINDS = ("op", "backward", "user")
# The figures that add up over events.
_SUMMED = (
    *("count", "cpu_time_total", "self_cpu_time_total", "device_time_total", "self_device_time_total"),
    *("cpu_memory_usage", "self_cpu_memory_usage", "device_memory_usage", "self_device_memory_usage"),
    *("decompositions", "cpu_fallbacks"),
)

Interval = namedtuple("Interval", ["start", "end"])


class FunctionEventAvg:
    """The totals of the events that share a name. A `self_` figure leaves out the events within them."""

    count = decompositions = cpu_fallbacks = 0
    cpu_memory_usage = self_cpu_memory_usage = device_memory_usage = self_device_memory_usage = 0
    cpu_time_total = self_cpu_time_total = device_time_total = self_device_time_total = 0.0

    def __init__(self, key: str, input_shapes: list[list[int]] | None = None) -> None:
        self.key = key
        self.input_shapes = input_shapes or []

    @property
    def cpu_time(self) -> float:
        return self.cpu_time_total / max(self.count, 1)

    @property
    def device_time(self) -> float:
        return self.device_time_total / max(self.count, 1)

    def add(self, other: FunctionEventAvg) -> FunctionEventAvg:
        for name in _SUMMED:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__} key={self.key} count={self.count} cpu_time_total={self.cpu_time_total:.3f}us>"


class FunctionEvent(FunctionEventAvg):
    """One call of an op, one backward node or one `record_function`."""

    count = 1

    def __init__(self, row: Sequence[Any], earlier: Sequence[FunctionEvent], times_devices: bool) -> None:
        name, kind, self.device, parent, start, end, size, self.decompositions, self.cpu_fallbacks, shapes = row
        super().__init__(name, shapes)
        self.name: str = name
        self.kind = KINDS[kind]
        self.time_range = Interval(start / 1000, end / 1000)
        self.cpu_time_total = self.self_cpu_time_total = (end - start) / 1000
        self.cpu_children: list[FunctionEvent] = []
        self.cpu_parent = earlier[parent] if parent >= 0 else None
        if self.device.type == "cpu":
            self.cpu_memory_usage = size
        else:
            self.device_memory_usage = size
        self._is_device_work = times_devices and self.device.type not in ("cpu", "meta")
        if self.cpu_parent is not None:
            self.cpu_parent.cpu_children.append(self)

    def _settle(self) -> None:
        """Completes the figures, once those of the events within are complete."""
        within = FunctionEventAvg(self.key)
        for child in self.cpu_children:
            within.add(child)
        self.self_cpu_time_total = max(self.cpu_time_total - within.cpu_time_total, 0.0)
        self.self_device_time_total = self.self_cpu_time_total if self._is_device_work else 0.0
        self.device_time_total = self.self_device_time_total + within.device_time_total
        # The results of an op that runs as other ops are already among theirs.
        self.self_cpu_memory_usage = max(self.cpu_memory_usage - within.cpu_memory_usage, 0)
        self.self_device_memory_usage = max(self.device_memory_usage - within.device_memory_usage, 0)
        self.cpu_memory_usage = self.self_cpu_memory_usage + within.cpu_memory_usage
        self.device_memory_usage = self.self_device_memory_usage + within.device_memory_usage


class EventList(list[Any]):
    """Events in the order in which they began, or their totals."""

    @classmethod
    def _from_rows(cls, rows: Iterable[Sequence[Any]], times_devices: bool) -> EventList:
        events = cls()
        for row in rows:
            events.append(FunctionEvent(row, events, times_devices))
        for event in reversed(events):
            event._settle()
        return events

    @property
    def self_cpu_time_total(self) -> float:
        return float(sum(event.self_cpu_time_total for event in self))

    def key_averages(self, group_by_input_shape: bool = False) -> EventList:
        totals: dict[tuple[str, str], FunctionEventAvg] = {}
        for event in self:
            shapes = event.input_shapes if group_by_input_shape else []
            totals.setdefault((event.key, str(shapes)), FunctionEventAvg(event.key, shapes)).add(event)
        return EventList(totals.values())

    def total_average(self) -> FunctionEventAvg:
        total = FunctionEventAvg("Total")
        for event in self:
            total.add(event)
        return total

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        *,
        max_name_column_width: int = 55,
        max_shapes_column_width: int = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
    ) -> str:
        """`sort_by` names a figure, such as "self_cpu_time_total". A `row_limit` of -1 shows every row."""
        rows = [event for event in self if not (top_level_events_only and getattr(event, "cpu_parent", None))]
        if sort_by is not None:
            figure = sort_by.replace("cuda", "device").replace("xpu", "device")
            if figure not in (*_SUMMED, "cpu_time", "device_time"):
                raise AttributeError(f"table: cannot sort by {sort_by!r}; there are {', '.join(_SUMMED)}")
            rows.sort(key=lambda event: getattr(event, figure), reverse=True)
        shown = rows if row_limit < 0 else rows[:row_limit]
        text = format_table(shown, self.self_cpu_time_total, max_name_column_width, max_shapes_column_width)
        return text if header is None else f"{header}\n{text}"

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the JSON that Perfetto and chrome://tracing show. A name that ends in .gz is compressed."""
        if not all(isinstance(event, FunctionEvent) for event in self):
            raise RuntimeError("export_chrome_trace: totals have no times of their own; export the profile's events")
        origin = min((event.time_range.start for event in self), default=0)
        entries = [
            {
                "ph": "X",
                "name": event.name,
                "cat": event.kind,
                "pid": os.getpid(),
                "tid": 0,
                "ts": round(event.time_range.start - origin, 3),
                "dur": event.cpu_time_total,
                "args": {
                    "device": str(event.device),
                    "bytes": event.cpu_memory_usage + event.device_memory_usage,
                    "decompositions": event.decompositions,
                    "cpu_fallbacks": event.cpu_fallbacks,
                    "input_shapes": event.input_shapes,
                },
            }
            for event in self
        ]
        data = json.dumps({"traceEvents": entries, "displayTimeUnit": "ns"}).encode()
        if os.fspath(path).endswith(".gz"):
            import gzip

            data = gzip.compress(data)
        with open(path, "wb") as file:
            file.write(data)

    def __str__(self) -> str:
        return self.table()
