from __future__ import annotations

from . import Layer

LAYERS = (
    Layer("conv 3x3", "x = leaf(16, 64, 56, 56); w = leaf(64, 64, 3, 3)", "F.conv2d(x, w, padding=1)"),
    Layer("conv 3x3, deep", "x = leaf(16, 256, 14, 14); w = leaf(256, 256, 3, 3)", "F.conv2d(x, w, padding=1)"),
    Layer("conv 1x1", "x = leaf(16, 256, 28, 28); w = leaf(64, 256, 1, 1)", "F.conv2d(x, w)"),
    Layer("conv 7x7 stem", "x = leaf(8, 3, 224, 224); w = leaf(64, 3, 7, 7)", "F.conv2d(x, w, stride=2, padding=3)"),
    Layer(
        "conv depthwise", "x = leaf(16, 144, 28, 28); w = leaf(144, 1, 3, 3)", "F.conv2d(x, w, padding=1, groups=144)"
    ),
    Layer(
        "conv transposed",
        "x = leaf(16, 128, 16, 16); w = leaf(128, 64, 4, 4); bias = leaf(64)",
        "F.conv_transpose2d(x, w, bias, stride=2, padding=1)",
    ),
    Layer("conv, small", "x = leaf(64, 1, 28, 28); w = leaf(16, 1, 5, 5); bias = leaf(16)", "F.conv2d(x, w, bias)"),
    Layer(
        "conv1d", "x = leaf(16, 64, 1000); w = leaf(128, 64, 5); bias = leaf(128)", "F.conv1d(x, w, bias, padding=2)"
    ),
    Layer("max_pool2d", "x = leaf(8, 64, 112, 112)", "F.max_pool2d(x, 3, 2, 1)"),
    Layer("avg_pool2d", "x = leaf(16, 64, 56, 56)", "F.avg_pool2d(x, 2)"),
    Layer("adaptive_avg_pool2d", "x = leaf(32, 512, 7, 7)", "F.adaptive_avg_pool2d(x, 1)"),
    Layer("reflection padding", "x = leaf(8, 64, 64, 64)", "F.pad(x, (1, 1, 1, 1), 'reflect')"),
    Layer("bilinear upsampling", "x = leaf(8, 64, 32, 32)", "F.interpolate(x, scale_factor=2, mode='bilinear')"),
)
