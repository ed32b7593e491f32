from __future__ import annotations

from . import Layer


def _operands(*shape: int, parameters: int) -> str:
    return f"x = leaf{shape}; w = leaf({parameters}); bias = leaf({parameters})"


def _images(*shape: int, channels_last: bool = False) -> str:
    channels = shape[-1 if channels_last else 1]
    setup = f"{_operands(*shape, parameters=channels)}; mean = constant({channels}); var = constant({channels}) + 2"
    return f"{setup}; x = x.permute(0, 3, 1, 2)" if channels_last else setup


_LAYER_NORM = "F.layer_norm(x, w.shape, w, bias)"
_TRAINING = "F.batch_norm(x, mean, var, w, bias, True)"
_GROUP_NORM = "F.group_norm(x, 32, w, bias)"

LAYERS = (
    Layer("layer_norm", _operands(8, 256, 768, parameters=768), _LAYER_NORM),
    Layer("layer_norm, short rows", _operands(8192, 64, parameters=64), _LAYER_NORM),
    Layer("layer_norm, 64 elements", _operands(1, 64, parameters=64), _LAYER_NORM),
    Layer("rms_norm", "x = leaf(512, 2048); w = leaf(2048)", "F.rms_norm(x, (2048,), w, 1e-5)"),
    Layer("batch_norm, 56x56", _images(16, 64, 56, 56), _TRAINING),
    Layer("batch_norm, 7x7", _images(32, 512, 7, 7), _TRAINING),
    Layer("batch_norm, channels last", _images(16, 28, 28, 128, channels_last=True), _TRAINING),
    Layer("batch_norm, features", _images(256, 1024), _TRAINING),
    Layer("batch_norm, evaluation", _images(16, 128, 28, 28), "F.batch_norm(x, mean, var, w, bias)"),
    Layer("group_norm", _images(8, 256, 32, 32), _GROUP_NORM),
    Layer("group_norm, channels last", _images(8, 32, 32, 256, channels_last=True), _GROUP_NORM),
    Layer("instance_norm", _images(8, 64, 64, 64), "F.instance_norm(x, None, None, w, bias)"),
    Layer("local_response_norm", "x = leaf(8, 96, 27, 27)", "F.local_response_norm(x, 5)"),
)
