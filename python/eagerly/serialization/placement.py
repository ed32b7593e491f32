"""From a file's bytes to tensors on the devices that `map_location` chooses."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import eagerly
from eagerly import Tensor
from eagerly.serialization.errors import LoadError, damaged, expect, expect_count, expect_counts

MapLocation: TypeAlias = Callable[[Any, str], Any] | eagerly.device | str | Mapping[str, str | eagerly.device] | None


def meta_bytes(nbytes: int) -> Tensor:
    return eagerly.empty(nbytes, dtype=eagerly.uint8, device="meta")


def device_or_name(name: str) -> eagerly.device | str:
    """A device that was saved as a value. One that cannot even be named here should not stop a load."""
    try:
        return eagerly.device(name)
    except (RuntimeError, ValueError):
        return name


class Placement:
    def __init__(self, map_location: MapLocation) -> None:
        if isinstance(map_location, str):
            map_location = eagerly.device(map_location)
        if not (map_location is None or isinstance(map_location, (eagerly.device, Mapping)) or callable(map_location)):
            raise TypeError(
                f"load: map_location must be a device, a str, a dict or a function, got {type(map_location).__name__}"
            )
        self._rule = map_location

    def place(self, location: str, nbytes: int, read: Callable[[], Tensor]) -> Tensor:
        """A storage that was saved from `location`, as a uint8 vector. `read` gives it on the CPU."""
        rule = self._rule
        if callable(rule):
            data = read()
            chosen = rule(data.untyped_storage(), location)
            return data.to(self._existing(location)) if chosen is None else _bytes_of(chosen, nbytes)
        device = self._existing(rule.get(location, location) if isinstance(rule, Mapping) else rule or location)
        return meta_bytes(nbytes) if device.type == "meta" else read().to(device)

    @staticmethod
    def _existing(location: eagerly.device | str) -> eagerly.device:
        try:
            return eagerly._C.resolve_device(location)
        except (RuntimeError, ValueError):
            raise LoadError(
                f"its tensors belong on {str(location)[:40]!r}, and there is no such device; pass map_location='cpu'"
            ) from None


def _bytes_of(storage: Any, nbytes: int) -> Tensor:
    if not isinstance(storage, eagerly.UntypedStorage):
        raise TypeError(f"load: a map_location function must return a storage or None, got {type(storage).__name__}")
    return eagerly.empty(0, dtype=eagerly.uint8, device=storage.device).set_(storage, 0, (nbytes,), (1,))


def span(shape: tuple[int, ...], strides: tuple[int, ...]) -> int:
    """The number of elements from a view's first to its last."""
    return 0 if 0 in shape else 1 + sum([(size - 1) * stride for size, stride in zip(shape, strides, strict=True)])


def dense_strides(shape: tuple[int, ...], order: tuple[int, ...] | None = None) -> tuple[int, ...]:
    """The strides that leave no gaps, with the dimensions in `order` from the outermost."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(order or range(len(shape))):
        strides[dim] = step
        step *= max(shape[dim], 1)
    return tuple(strides)


def view_of(data: Tensor | None, dtype: Any, shape: Any, strides: Any, offset: Any) -> Tensor:
    """A tensor over a uint8 vector, or without one on `meta`, with a geometry that a file gave."""
    size = expect(dtype, eagerly.dtype, "a tensor's dtype").itemsize
    shape, strides = expect_counts(shape, "a tensor's shape"), expect_counts(strides, "a tensor's strides")
    if len(shape) != len(strides):
        raise damaged(f"a tensor has the shape {list(shape)} and the strides {list(strides)}")
    offset, count = expect_count(offset, "a tensor's offset"), span(shape, strides)
    try:
        data = meta_bytes(expect_count((offset + count) * size, "a tensor's size")) if data is None else data
        nbytes = len(data)
        whole = data[: nbytes - nbytes % size] if nbytes % size else data
        return whole.view(dtype).as_strided(shape, strides, offset).detach()
    except RuntimeError as error:  # as_strided checks the bounds
        raise damaged(f"a tensor does not fit its storage: {error}") from None
