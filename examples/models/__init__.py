"""Six well-known models that load Hugging Face checkpoints. They use only PyTorch's API."""

from __future__ import annotations

from typing import Any

from .bert import Bert
from .decoding import generate
from .gpt2 import GPT2
from .llama import Llama
from .pretrained import Pretrained, find_file, read_config
from .resnet import ResNet
from .t5 import T5
from .vit import ViT

__all__ = ["GPT2", "MODELS", "T5", "Bert", "Llama", "ResNet", "ViT", "find_file", "generate", "load", "read_config"]

# By the `model_type` of config.json.
MODELS: dict[str, type[Pretrained]] = {
    "gpt2": GPT2,
    "bert": Bert,
    "t5": T5,
    "llama": Llama,
    "vit": ViT,
    "resnet": ResNet,
}


def load(source: str, **settings: Any) -> Pretrained:
    """The model in a folder or on the hub, in float32 and evaluation mode. `settings` replace those of config.json."""
    config = read_config(source) | settings
    if (kind := config.get("model_type")) not in MODELS:
        raise ValueError(f"{source} holds a model of type {kind!r}; the known types are {', '.join(MODELS)}")
    return MODELS[kind].from_checkpoint(source, config)
