"""`save` and `load`, whose work is imported at first use. docs/saving.md describes the format."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from typing import IO, Any

    from eagerly.serialization.placement import MapLocation

__all__ = ["load", "save"]


def save(
    obj: object,
    f: str | PathLike[str] | IO[bytes],
    pickle_module: Any = None,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
    _disable_byteorder_record: bool = False,
) -> None:
    """Writes tensors and plain data, nested in any way, as a safetensors file. A path is replaced atomically."""
    from eagerly.serialization.saving import save_state

    chooses_pickler = getattr(pickle_module, "__name__", pickle_module) not in (None, "pickle")
    if chooses_pickler or pickle_protocol != 2 or not _use_new_zipfile_serialization or _disable_byteorder_record:
        raise NotImplementedError(
            "save: the file is not a pickle or a zip archive, so pass only the object and the file"
        )
    save_state(obj, f)


def load(
    f: str | PathLike[str] | IO[bytes],
    map_location: MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Reads a file from `save`, from PyTorch's `save`, or a plain safetensors file.

    No code from the file runs, whatever `weights_only` says. With `mmap`, CPU tensors are copy-on-write views of it.
    """
    from eagerly.serialization.loading import load_state

    if pickle_module is not None:
        raise RuntimeError("load: a pickle_module could run code from the file, which load never does; leave it out")
    encoding = pickle_load_args.pop("encoding", "utf-8")
    if pickle_load_args:
        raise TypeError(f"load: of pickle's arguments only 'encoding' is supported, got {sorted(pickle_load_args)}")
    return load_state(f, map_location, bool(mmap), encoding)
