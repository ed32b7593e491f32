"""Setting switches for the length of a `with`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def switched(switches: dict[str, Any], **values: object) -> Iterator[None]:
    """A value of None leaves its switch alone."""
    earlier = {name: switches[name] for name, value in values.items() if value is not None}
    switches.update({name: values[name] for name in earlier})
    try:
        yield
    finally:
        switches.update(earlier)
