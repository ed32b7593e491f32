"""`load_library`, apart from its work so that importing Eagerly loads none of that."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from types import ModuleType


def load_library(path: str | PathLike[str]) -> ModuleType:
    """Loads the op pack that `eagerly ops build` wrote to a folder, and returns a module with its `_C_ops` functions.

    The ops also appear in `_C_ops`, and wherever their specs' variants put them. Loading a pack again does nothing.
    """
    from pathlib import Path

    from eagerly._packs.load import load_pack

    return load_pack(Path(path))
