"""Turning a checkpoint into one file of the model's weights."""

from __future__ import annotations

import os

import eagerly
from eagerly.zero.checkpoint.folder import INDEX, read_index, with_metadata
from eagerly.zero.checkpoint.shards import Reader


def merge(folder: str, target: str) -> int:
    """Returns the number of keys."""
    index = read_index(folder)
    path, own = os.path.realpath(target), os.path.realpath(folder)
    if path == os.path.join(own, INDEX) or os.path.dirname(path) == os.path.join(own, index["subfolder"]):
        raise ValueError(f"{target} is among the checkpoint's own files; choose another name")
    reader, model = Reader(folder, index), index["model"]
    # Each key is read on its own, since of tensors that share memory other tools would see only the first.
    tensors = {key: reader.request(name) for key, name in model["tensors"].items()}
    state = with_metadata(tensors | model["values"], model["metadata"])
    reader.read()
    eagerly.save(state, target)
    return len(state)
