"""A Llama-style decoder: rotary positions, grouped-query attention, RMS norms and a gated MLP."""

# mypy: no-warn-return-any
from __future__ import annotations

from typing import ClassVar

import eagerly as torch
import eagerly.nn.functional as F
from eagerly import Tensor, nn

from .attention import Cache, causal_mask, merge_heads, split_heads
from .pretrained import Config, Pretrained, require


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turns each pair of features, one from either half of a head, by its angle."""
    a, b = x.chunk(2, dim=-1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)


class Layer(nn.Module):
    def __init__(self, config: Config, head_size: int) -> None:
        super().__init__()
        width, inner, heads = config["hidden_size"], config["intermediate_size"], config["num_attention_heads"]
        groups = config.get("num_key_value_heads") or heads
        self.head_size = head_size
        self.dropout = config.get("attention_dropout", 0.0)
        self.attention_norm = nn.RMSNorm(width, config["rms_norm_eps"])
        self.q_proj = nn.Linear(width, heads * head_size, bias=False)
        self.k_proj = nn.Linear(width, groups * head_size, bias=False)
        self.v_proj = nn.Linear(width, groups * head_size, bias=False)
        self.o_proj = nn.Linear(heads * head_size, width, bias=False)
        self.mlp_norm = nn.RMSNorm(width, config["rms_norm_eps"])
        self.gate_proj = nn.Linear(width, inner, bias=False)
        self.up_proj = nn.Linear(width, inner, bias=False)
        self.down_proj = nn.Linear(inner, width, bias=False)

    def attend(self, x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor, cache: Cache) -> Tensor:
        query, key, value = (split_heads(part(x), self.head_size) for part in (self.q_proj, self.k_proj, self.v_proj))
        key, value = cache.extend(rotate(key, cos, sin), value)
        dropout = self.dropout if self.training else 0.0
        heads = F.scaled_dot_product_attention(rotate(query, cos, sin), key, value, mask, dropout, enable_gqa=True)
        return self.o_proj(merge_heads(heads))

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor, cache: Cache) -> Tensor:
        x = x + self.attend(self.attention_norm(x), cos, sin, mask, cache)
        normed = self.mlp_norm(x)
        return x + self.down_proj(F.silu(self.gate_proj(normed)) * self.up_proj(normed))


class Llama(Pretrained):
    renames: ClassVar = {
        r"^model\.|self_attn\.|mlp\.": "",
        r"^embed_tokens": "tokens",
        r"input_layernorm": "attention_norm",
        r"post_attention_layernorm": "mlp_norm",
    }

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        rotary = config.get("rope_parameters") or config  # older files have these settings at the top
        require(config, hidden_act="silu", attention_bias=False, mlp_bias=False, rope_scaling=None)
        require(rotary, rope_type="default")
        width, vocabulary = config["hidden_size"], config["vocab_size"]
        self.max_length: int = config["max_position_embeddings"]
        self.head_size = config.get("head_dim") or width // config["num_attention_heads"]
        self.theta = rotary.get("rope_theta", 10_000.0)
        self.tokens = nn.Embedding(vocabulary, width, config.get("pad_token_id"))
        self.layers = nn.ModuleList(Layer(config, self.head_size) for _ in range(config["num_hidden_layers"]))
        self.norm = nn.RMSNorm(width, config["rms_norm_eps"])
        self.lm_head = None if config.get("tie_word_embeddings") else nn.Linear(width, vocabulary, bias=False)

    def transform(self, ids: Tensor, attention_mask: Tensor | None = None, caches: list[Cache] | None = None) -> Tensor:
        """The last hidden states. With `caches`, one for each layer, `ids` continue the tokens of earlier calls."""
        caches = caches or [Cache() for _ in self.layers]
        past = len(caches[0])
        mask = causal_mask(ids, past, attention_mask)
        x = self.tokens(ids)
        frequencies = 1 / self.theta ** (torch.arange(0, self.head_size, 2, device=ids.device) / self.head_size)
        angles = torch.arange(past, past + ids.size(1), device=ids.device)[:, None] * frequencies
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        for layer, cache in zip(self.layers, caches, strict=True):
            x = layer(x, cos, sin, mask, cache)
        return self.norm(x)

    def predict(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.tokens.weight) if self.lm_head is None else self.lm_head(hidden)

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """The logits of each position's next token."""
        return self.predict(self.transform(input_ids, attention_mask))
