"""A profile as text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any


def _time(microseconds: float) -> str:
    scale, unit = next((pair for pair in ((1e6, "s"), (1e3, "ms")) if microseconds >= pair[0]), (1, "us"))
    return f"{microseconds / scale:.3f}{unit}"


def _size(size: int) -> str:
    for power, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size >> power:
            return f"{size / 2**power:.2f} {unit}"
    return f"{size} B"


def _shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 3, 0)] + "..."


def format_table(rows: Sequence[Any], total_time: float, name_width: int, shapes_width: int) -> str:
    # A heading, the figure under it, its format, and whether the column is shown when it has only zeros.
    columns: list[tuple[str, str, Callable[[Any], str], bool]] = [
        ("Name", "key", lambda name: _shortened(name, name_width), True),
        ("Self CPU %", "self_cpu_time_total", lambda time: f"{time / (total_time or 1):.2%}", True),
        ("Self CPU", "self_cpu_time_total", _time, True),
        ("CPU total", "cpu_time_total", _time, True),
        ("CPU time avg", "cpu_time", _time, True),
        ("Self device", "self_device_time_total", _time, False),
        ("Device total", "device_time_total", _time, False),
        ("CPU Mem", "cpu_memory_usage", _size, True),
        ("Self CPU Mem", "self_cpu_memory_usage", _size, True),
        ("Device Mem", "device_memory_usage", _size, False),
        ("Self Device Mem", "self_device_memory_usage", _size, False),
        ("# of Calls", "count", str, True),
        ("Decomposed", "decompositions", str, True),
        ("CPU fallbacks", "cpu_fallbacks", str, True),
        ("Input Shapes", "input_shapes", lambda shapes: _shortened(str(shapes), shapes_width), False),
    ]
    texts = []
    for heading, figure, form, is_always_shown in columns:
        values = [getattr(row, figure) for row in rows]
        if is_always_shown or any(values):
            cells = [heading, *map(form, values)]
            width = max(map(len, cells))
            align = str.ljust if figure in ("key", "input_shapes") else str.rjust
            texts.append([align(cell, width) for cell in (heading, "-" * width, *cells[1:])])
    lines = ["  ".join(cells).rstrip() for cells in zip(*texts, strict=True)]
    return "\n".join([*lines, f"Self CPU time total: {_time(total_time)}", ""])
