from __future__ import annotations

from . import Layer

LAYERS = (
    Layer("linear", "x = leaf(512, 768); w = leaf(768, 768); bias = leaf(768)", "F.linear(x, w, bias)"),
    Layer("gelu", "x = leaf(512, 3072)", "F.gelu(x)"),
    Layer("cross_entropy", "x = leaf(256, 10000); y = positions(10000, 256)", "F.cross_entropy(x, y)"),
)
