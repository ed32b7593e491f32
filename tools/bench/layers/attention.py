from __future__ import annotations

from . import Layer

_ATTENTION = "F.scaled_dot_product_attention"


def _heads(batch: int, heads: int, queries: int, keys: int, size: int, shared_heads: int = 0) -> str:
    memory = (batch, shared_heads or heads, keys, size)
    return f"q = leaf{batch, heads, queries, size}; k = leaf{memory}; v = leaf{memory}"


LAYERS = (
    Layer(
        "attention, causal, from one projection",
        "x = leaf(2, 512, 3 * 768)",
        f"{_ATTENTION}(*(y.view(2, 512, 12, 64).transpose(1, 2) for y in x.split(768, 2)), is_causal=True)",
    ),
    Layer("attention, 197 tokens", _heads(4, 12, 197, 197, 64), f"{_ATTENTION}(q, k, v)"),
    Layer("attention, 16 tokens", _heads(32, 4, 16, 16, 32), f"{_ATTENTION}(q, k, v)"),
    Layer(
        "attention, padding mask",
        f"{_heads(4, 12, 128, 128, 64)}; keep = constant(4, 1, 1, 128) > -0.5",
        f"{_ATTENTION}(q, k, v, keep)",
    ),
    Layer(
        "attention, grouped heads",
        _heads(1, 8, 512, 512, 128, 2),
        f"{_ATTENTION}(q, k, v, is_causal=True, enable_gqa=True)",
    ),
    Layer("attention, decoding", _heads(1, 12, 1, 512, 64), f"{_ATTENTION}(q, k, v)"),
    Layer("attention, grouped decoding", _heads(1, 32, 1, 1024, 128, 8), f"{_ATTENTION}(q, k, v, enable_gqa=True)"),
    Layer("attention, 64 elements", _heads(1, 2, 4, 4, 8), f"{_ATTENTION}(q, k, v)"),
)
