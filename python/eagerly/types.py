"""Aliases for annotations."""

import os
from io import IOBase

from eagerly import _C

__all__ = ["Device", "FileLike", "Number"]

Number = int | float | bool
Device = _C.device | str | int | None
FileLike = str | os.PathLike[str] | IOBase

# Private in PyTorch, yet libraries import them.
_int, _float, _bool = int, float, bool
_dtype, _device = _C.dtype, _C.device
_size = _C.Size | list[int] | tuple[int, ...]
