from __future__ import annotations

from . import Layer

LAYERS = (
    Layer("index rows", "x = leaf(20000, 128); i = positions(20000, 8192)", "x[i]"),
    Layer("index pairs", "x = leaf(1000, 1000); i = positions(1000, 100000); j = positions(1000, 100000)", "x[i, j]"),
    Layer("index by mask", "x = leaf(1000, 1000); mask = x > 0", "x[mask]"),
    Layer("gather", "x = leaf(1024, 1024); i = positions(1024, 1024, 256)", "x.gather(1, i)"),
    Layer("index_add", "y = leaf(50000, 64); x = leaf(5000, 64); i = positions(5000, 50000)", "x.index_add(0, i, y)"),
    Layer("scatter_add", "x = leaf(512, 512); i = positions(512, 512, 512)", "x.scatter_add(1, i, x)"),
    Layer("cumsum", "x = leaf(1000, 1000)", "x.cumsum(1)"),
    Layer("sort", "x = leaf(64, 4096)", "x.sort(stable=True).values"),
    Layer("topk", "x = leaf(8, 50000)", "x.topk(50).values"),
)
