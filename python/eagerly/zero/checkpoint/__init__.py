"""`save` and `load`, whose work is imported at first use. docs/sharded-checkpoints.md describes the format."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Any, TypeAlias

from eagerly.nn.modules.module import Module
from eagerly.optim.optimizer import Optimizer

__all__ = ["load", "save"]

Folder: TypeAlias = str | PathLike[str]
Optimizers: TypeAlias = Optimizer | Sequence[Optimizer] | None


def save(dir: Folder, model: Module, optimizer: Optimizers = None, *, extra: object = None) -> None:
    """Replaces the checkpoint in a folder atomically. Every rank must call it, and writes only its own share.

    `extra` is anything that `eagerly.save` takes. Of it, and of the model's buffers, rank 0's are saved.
    """
    from eagerly.zero.checkpoint.saving import save_checkpoint

    save_checkpoint(dir, model, optimizer, extra)


def load(dir: Folder, model: Module, optimizer: Optimizers = None) -> Any:
    """Loads a checkpoint from any number of ranks at any stage, and returns its `extra`. Every rank must call it.

    The model need not be sharded. A rejected checkpoint raises on every rank, and changes nothing.
    """
    from eagerly.zero.checkpoint.loading import load_checkpoint

    return load_checkpoint(dir, model, optimizer)
