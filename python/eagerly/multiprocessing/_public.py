"""The names of `eagerly.multiprocessing`: Python's own, and PyTorch's additions. Tensors cross as copies."""

import multiprocessing as _standard
from multiprocessing import *

from eagerly.multiprocessing._spawning import (
    ProcessContext,
    ProcessExitedException,
    ProcessRaisedException,
    SpawnContext,
    spawn,
    start_processes,
)

__all__ = [
    "ProcessContext",
    "ProcessExitedException",
    "ProcessRaisedException",
    "SpawnContext",
    "get_all_sharing_strategies",
    "get_sharing_strategy",
    "set_sharing_strategy",
    "spawn",
    "start_processes",
]
__all__ += _standard.__all__

_strategy = "file_descriptor"


def get_all_sharing_strategies() -> set[str]:
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Only reads back. Programs set it to avoid running out of descriptors, and tensors here hold none."""
    global _strategy
    if new_strategy not in get_all_sharing_strategies():
        raise AssertionError(f"the sharing strategy must be file_descriptor or file_system, got {new_strategy!r}")
    _strategy = new_strategy
