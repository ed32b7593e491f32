"""GPT-2: a decoder with learned positions, whose output layer is its embedding."""

# mypy: no-warn-return-any
from __future__ import annotations

from typing import ClassVar

import eagerly as torch
import eagerly.nn.functional as F
from eagerly import Tensor, nn

from .attention import Cache, causal_mask, merge_heads, split_heads
from .pretrained import Config, Pretrained, require


class Affine(nn.Module):
    """A linear layer whose weight is (inputs, outputs), as GPT-2's checkpoints store it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inputs, outputs) * 0.02)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight.t(), self.bias)


class Layer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, eps = config["n_embd"], config["layer_norm_epsilon"]
        inner = config.get("n_inner") or 4 * width
        self.head_size = width // config["n_head"]
        self.attention_dropout = config["attn_pdrop"]
        self.attention_norm = nn.LayerNorm(width, eps)
        self.query_key_value = Affine(width, 3 * width)
        self.output = Affine(width, width)
        self.mlp_norm = nn.LayerNorm(width, eps)
        self.up = Affine(width, inner)
        self.down = Affine(inner, width)
        self.dropout = nn.Dropout(config["resid_pdrop"])

    def attend(self, x: Tensor, mask: Tensor, cache: Cache) -> Tensor:
        query, key, value = split_heads(self.query_key_value(x), self.head_size).chunk(3, dim=1)
        key, value = cache.extend(key, value)
        dropout = self.attention_dropout if self.training else 0.0
        return self.output(merge_heads(F.scaled_dot_product_attention(query, key, value, mask, dropout)))

    def forward(self, x: Tensor, mask: Tensor, cache: Cache) -> Tensor:
        x = x + self.dropout(self.attend(self.attention_norm(x), mask, cache))
        return x + self.dropout(self.down(F.gelu(self.up(self.mlp_norm(x)), approximate="tanh")))


class GPT2(Pretrained):
    renames: ClassVar = {
        r"^transformer\.": "",
        r"^wte": "tokens",
        r"^wpe": "positions",
        r"^h\.": "layers.",
        r"ln_1": "attention_norm",
        r"attn\.c_attn": "query_key_value",
        r"attn\.c_proj": "output",
        r"ln_2": "mlp_norm",
        r"mlp\.c_fc": "up",
        r"mlp\.c_proj": "down",
        r"^ln_f": "norm",
    }
    unused = r"\.attn\.(masked_)?bias$"  # stored causal masks

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        require(config, activation_function="gelu_new", scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False)
        self.max_length: int = config["n_positions"]
        self.tokens = nn.Embedding(config["vocab_size"], config["n_embd"])
        self.positions = nn.Embedding(self.max_length, config["n_embd"])
        self.dropout = nn.Dropout(config["embd_pdrop"])
        self.layers = nn.ModuleList(Layer(config) for _ in range(config["n_layer"]))
        self.norm = nn.LayerNorm(config["n_embd"], config["layer_norm_epsilon"])

    def transform(self, ids: Tensor, attention_mask: Tensor | None = None, caches: list[Cache] | None = None) -> Tensor:
        """The last hidden states. With `caches`, one for each layer, `ids` continue the tokens of earlier calls."""
        caches = caches or [Cache() for _ in self.layers]
        past = len(caches[0])
        mask = causal_mask(ids, past, attention_mask)
        x = self.dropout(self.tokens(ids) + self.positions(torch.arange(past, past + ids.size(1), device=ids.device)))
        for layer, cache in zip(self.layers, caches, strict=True):
            x = layer(x, mask, cache)
        return self.norm(x)

    def predict(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.tokens.weight)

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """The logits of each position's next token."""
        return self.predict(self.transform(input_ids, attention_mask))
