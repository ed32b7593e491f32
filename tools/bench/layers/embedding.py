from __future__ import annotations

from . import Layer

_BAGS = "w = leaf(100000, 64); i = positions(100000, 20480); offsets = lib.arange(0, 20480, 20)"

LAYERS = (
    Layer("embedding", "w = leaf(50257, 768); i = positions(50257, 4, 1024)", "F.embedding(i, w)"),
    Layer("embedding, few rows", "w = leaf(256, 128); i = positions(256, 64, 256)", "F.embedding(i, w)"),
    Layer("embedding, 64 elements", "w = leaf(10, 16); i = positions(10, 4)", "F.embedding(i, w)"),
    Layer("embedding_bag, mean", _BAGS, "F.embedding_bag(i, w, offsets)"),
    Layer("embedding_bag, max", _BAGS, "F.embedding_bag(i, w, offsets, mode='max')"),
)
