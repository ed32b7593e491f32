"""The Vision Transformer: an encoder over an image's patches, with a class token."""

# mypy: no-warn-return-any
from __future__ import annotations

from typing import ClassVar

import eagerly as torch
from eagerly import Tensor, nn

from . import bert
from .pretrained import Config, Pretrained, count_labels, require


class Layer(bert.Layer):
    """BERT's layer, with the norm before each branch."""

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        x = x + self.dropout(self.attention(self.attention_norm(x), mask))
        return x + self.mlp(self.mlp_norm(x))


class ViT(Pretrained):
    # Of two spellings, the second is the one that `transformers` gives its parameters.
    renames: ClassVar = {
        r"^vit\.(embeddings\.)?": "",
        r"^patch_embeddings\.projection": "patches",
        r"^position_embeddings": "positions",
        r"^encoder\.layer": "layers",
        r"attention\.query|q_proj": "query",
        r"attention\.key|k_proj": "key",
        r"attention\.value|v_proj": "value",
        r"attention\.(output\.dense|o_proj)": "attention.output",
        r"intermediate\.dense|mlp\.fc1": "up",
        r"output\.dense|mlp\.fc2": "down",
        r"layernorm_before": "attention_norm",
        r"layernorm_after": "mlp_norm",
        r"^layernorm": "norm",
    }

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        require(config, hidden_act="gelu", qkv_bias=True)
        width, patch = config["hidden_size"], config["patch_size"]
        self.patches = nn.Conv2d(config["num_channels"], width, patch, stride=patch)
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.randn(1, 1 + (config["image_size"] // patch) ** 2, width) * 0.02)
        self.dropout = nn.Dropout(config["hidden_dropout_prob"])
        self.layers = nn.Sequential(*(Layer(config) for _ in range(config["num_hidden_layers"])))
        self.norm = nn.LayerNorm(width, config["layer_norm_eps"])
        self.classifier = nn.Linear(width, count_labels(config))

    def forward(self, pixel_values: Tensor) -> Tensor:
        """The logits of each image's class."""
        patches = self.patches(pixel_values).flatten(2).transpose(1, 2)
        x = torch.cat([self.cls_token.expand(len(patches), -1, -1), patches], dim=1) + self.positions
        return self.classifier(self.norm(self.layers(self.dropout(x))[:, 0]))
