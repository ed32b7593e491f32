from __future__ import annotations

from . import Layer

_PAIR = "x = leaf(1024, 1024); y = constant(1024, 1024)"
_PROBABILITIES = "x = leaf(1024, 1024); x.detach().sigmoid_(); y = constant(1024, 1024).sigmoid()"
_CLASSES = "x = leaf(256, 10000); y = positions(10000, 256); w = constant(10000).abs()"
_PIXELS = "x = leaf(8, 21, 128, 128); y = positions(21, 8, 128, 128)"

LAYERS = (
    Layer("mse_loss", _PAIR, "F.mse_loss(x, y)"),
    Layer("l1_loss", _PAIR, "F.l1_loss(x, y)"),
    Layer("smooth_l1_loss", _PAIR, "F.smooth_l1_loss(x, y)"),
    Layer("binary_cross_entropy", _PROBABILITIES, "F.binary_cross_entropy(x, y)"),
    Layer("binary_cross_entropy_with_logits", _PROBABILITIES, "F.binary_cross_entropy_with_logits(x, y)"),
    Layer("nll_loss", _CLASSES, "F.nll_loss(x, y)"),
    Layer("cross_entropy, weighted", _CLASSES, "F.cross_entropy(x, y, w)"),
    Layer("cross_entropy, smoothed", _CLASSES, "F.cross_entropy(x, y, label_smoothing=0.1)"),
    Layer("cross_entropy of pixels", _PIXELS, "F.cross_entropy(x, y)"),
)
