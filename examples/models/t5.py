"""T5: an encoder and a decoder that share one embedding, and learn a bias for each distance between tokens."""

# mypy: no-warn-return-any
from __future__ import annotations

import math
from typing import ClassVar

import eagerly as torch
import eagerly.nn.functional as F
from eagerly import Tensor, nn

from .attention import Attention, causal_mask, padding_mask
from .pretrained import Config, Pretrained, require


def bucket(distance: Tensor, buckets: int, limit: int) -> Tensor:
    """Half of the buckets hold one distance each. The others widen geometrically, up to `limit`."""
    exact = buckets // 2
    fraction = (distance.clamp(min=exact) / exact).log() / math.log(limit / exact)
    wide = exact + (fraction * (buckets - exact)).long()
    return torch.where(distance < exact, distance, wide.clamp(max=buckets - 1))


class Layer(nn.Module):
    def __init__(self, config: Config, decodes: bool) -> None:
        super().__init__()
        width, eps, dropout = config["d_model"], config["layer_norm_epsilon"], config["dropout_rate"]
        shape = width, config["num_heads"], config["d_kv"]
        self.attention_norm = nn.RMSNorm(width, eps)
        self.attention = Attention(*shape, dropout, bias=False, scale=1.0)
        if decodes:
            self.cross_norm = nn.RMSNorm(width, eps)
            self.cross = Attention(*shape, dropout, bias=False, scale=1.0)
        self.mlp_norm = nn.RMSNorm(width, eps)
        self.up = nn.Linear(width, config["d_ff"], bias=False)
        self.activation = nn.ReLU()
        self.down = nn.Linear(config["d_ff"], width, bias=False)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, bias: Tensor, memory: Tensor | None, memory_mask: Tensor | None) -> Tensor:
        x = x + self.dropout(self.attention(self.attention_norm(x), bias))
        if memory is not None:
            x = x + self.dropout(self.cross(self.cross_norm(x), memory_mask, memory))
        return x + self.dropout(self.down(self.dropout(self.activation(self.up(self.mlp_norm(x))))))


class Stack(nn.Module):
    def __init__(self, config: Config, depth: int, decodes: bool) -> None:
        super().__init__()
        self.decodes = decodes
        self.limit = config.get("relative_attention_max_distance", 128)
        self.distances = nn.Embedding(config["relative_attention_num_buckets"], config["num_heads"])
        self.layers = nn.ModuleList(Layer(config, decodes) for _ in range(depth))
        self.norm = nn.RMSNorm(config["d_model"], config["layer_norm_epsilon"])
        self.dropout = nn.Dropout(config["dropout_rate"])

    def position_bias(self, length: int) -> Tensor:
        """(1, heads, queries, keys). The encoder gives half of its buckets to the keys that follow a query."""
        positions = torch.arange(length, device=self.distances.weight.device)
        ahead, count = positions - positions[:, None], self.distances.num_embeddings
        if self.decodes:
            buckets = bucket((-ahead).clamp(min=0), count, self.limit)
        else:
            buckets = bucket(ahead.abs(), count // 2, self.limit) + (ahead > 0) * (count // 2)
        return self.distances(buckets).permute(2, 0, 1)[None]

    def forward(
        self, x: Tensor, mask: Tensor | None, memory: Tensor | None = None, memory_mask: Tensor | None = None
    ) -> Tensor:
        bias = self.position_bias(x.size(1))
        if mask is not None:
            bias = torch.where(mask, bias, -math.inf)
        x = self.dropout(x)
        for layer in self.layers:
            x = layer(x, bias, memory, memory_mask)
        return self.dropout(self.norm(x))


class T5(Pretrained):
    renames: ClassVar = {
        r"^shared": "tokens",
        r"block\.0\.layer\.0\.SelfAttention\.relative_attention_bias": "distances",
        r"layer\.0\.layer_norm": "attention_norm",
        r"^(decoder.*)layer\.1\.layer_norm": r"\1cross_norm",
        r"layer\.\d\.layer_norm": "mlp_norm",
        r"layer\.0\.SelfAttention": "attention",
        r"layer\.1\.EncDecAttention": "cross",
        r"layer\.\d\.DenseReluDense\.wi": "up",
        r"layer\.\d\.DenseReluDense\.wo": "down",
        r"\.q\.": ".query.",
        r"\.k\.": ".key.",
        r"\.v\.": ".value.",
        r"\.o\.": ".output.",
        r"\.block\.": ".layers.",
        r"final_layer_norm": "norm",
    }
    unused = r"EncDecAttention\.relative_attention_bias"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        require(config, feed_forward_proj="relu", tie_word_embeddings=True, scale_decoder_outputs=True)
        self.tokens = nn.Embedding(config["vocab_size"], config["d_model"])
        self.encoder = Stack(config, config["num_layers"], decodes=False)
        self.decoder = Stack(config, config.get("num_decoder_layers") or config["num_layers"], decodes=True)

    def forward(self, input_ids: Tensor, decoder_input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """The logits of the token that follows each of `decoder_input_ids`."""
        padding = padding_mask(attention_mask)
        memory = self.encoder(self.tokens(input_ids), padding)
        x = self.decoder(self.tokens(decoder_input_ids), causal_mask(decoder_input_ids), memory, padding)
        return F.linear(x * x.size(2) ** -0.5, self.tokens.weight)
