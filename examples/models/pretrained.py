"""Reads Hugging Face checkpoints: a config.json and a model.safetensors, in a folder or on the hub."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, ClassVar

import eagerly as torch
from eagerly import Tensor, nn

Config = dict[str, Any]


def find_file(source: str, name: str) -> Path:
    """A file of the folder `source`, or else of the hub's model of that name, which is downloaded once."""
    if Path(source).is_dir() or source.startswith((".", "/")):
        if not (path := Path(source, name)).is_file():
            raise FileNotFoundError(f"there is no file {path}")
        return path
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(source, name))


def read_config(source: str) -> Config:
    return dict(json.loads(find_file(source, "config.json").read_bytes()))


def require(config: Config, **supported: object) -> None:
    """Refuses a variant that the model does not implement, since its weights could load and give wrong results."""
    for key, value in supported.items():
        if config.get(key, value) != value:
            raise NotImplementedError(f"the configuration has {key}={config[key]!r}; only {value!r} is implemented")


def count_labels(config: Config) -> int:
    return len(config["id2label"]) if "id2label" in config else 2  # the default is left out of the file


class Pretrained(nn.Module):
    """A model that is built from a config.json and knows what a checkpoint calls its weights."""

    # Patterns in a checkpoint's keys, and what replaces each, in order.
    renames: ClassVar[dict[str, str]] = {}
    # Matches the keys that some checkpoints hold and no model reads.
    unused: ClassVar[str | None] = None

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config

    @classmethod
    def rename(cls, key: str) -> str:
        for pattern, replacement in cls.renames.items():
            key = re.sub(pattern, replacement, key)
        return key

    @classmethod
    def read_weights(cls, source: str) -> dict[str, Tensor]:
        """A state dict for this class, in float32."""
        return {
            cls.rename(key): value.float() if value.is_floating_point() else value
            for key, value in torch.load(find_file(source, "model.safetensors")).items()
            if not (cls.unused and re.search(cls.unused, key))
        }

    @classmethod
    def from_checkpoint(cls, source: str, config: Config) -> Pretrained:
        # On `meta` nothing is allocated or initialised, and `assign` adopts the loaded tensors without a copy.
        with torch.device("meta"):
            model = cls(config)
        model.load_state_dict(cls.read_weights(source), strict=True, assign=True)
        model.eval()
        return model
