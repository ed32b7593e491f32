"""Layouts and memory formats. Each is a string too, which is how ops receive it."""

from __future__ import annotations


class _Constant(str):
    __slots__ = ()

    def __repr__(self) -> str:
        return f"eagerly.{self[:]}"

    __str__ = __repr__

    def __reduce__(self) -> str:
        return self[:]  # the name of a global, so that a copy is the same object


class layout(_Constant):
    """How a tensor's elements are stored. Every tensor is `strided`."""

    __slots__ = ()
    __module__ = "eagerly"


class memory_format(_Constant):
    """An order of a tensor's dimensions in memory."""

    __slots__ = ()
    __module__ = "eagerly"


strided = layout("strided")
contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")
