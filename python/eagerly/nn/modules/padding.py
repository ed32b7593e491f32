"""Layers that pad the last dimensions. Their sizes come in pairs, before and after, the last dimension first."""

from __future__ import annotations

from eagerly.nn import functional as F
from eagerly.nn.modules._layers import settings, wrong_rank
from eagerly.nn.modules.module import Module
from eagerly.nn.modules.utils import _per_axis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly import Tensor
    from eagerly.nn.modules._layers import Sizes

__all__ = [
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
]


class _Pad(Module):
    _axes: int

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = _per_axis(padding, 2 * self._axes)

    def extra_repr(self) -> str:
        return str(self.padding)


class _CircularPadNd(_Pad):
    def forward(self, input: Tensor) -> Tensor:
        if input.ndim - self._axes not in (1, 2):
            raise wrong_rank(self, input, (self._axes + 1, self._axes + 2))
        return F.pad(input, self.padding, "circular")


class _ReflectionPadNd(_Pad):
    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "reflect")


class _ReplicationPadNd(_Pad):
    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "replicate")


class _ConstantPadNd(_Pad):
    def __init__(self, padding: Sizes, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return settings(self, "padding", "value")


class _ZeroPadNd(_ConstantPadNd):
    extra_repr = _Pad.extra_repr

    def __init__(self, padding: Sizes) -> None:
        super().__init__(padding, 0.0)


class CircularPad1d(_CircularPadNd):
    _axes = 1


class CircularPad2d(_CircularPadNd):
    _axes = 2


class CircularPad3d(_CircularPadNd):
    _axes = 3


class ReflectionPad1d(_ReflectionPadNd):
    _axes = 1


class ReflectionPad2d(_ReflectionPadNd):
    _axes = 2


class ReflectionPad3d(_ReflectionPadNd):
    _axes = 3


class ReplicationPad1d(_ReplicationPadNd):
    _axes = 1


class ReplicationPad2d(_ReplicationPadNd):
    _axes = 2


class ReplicationPad3d(_ReplicationPadNd):
    _axes = 3


class ConstantPad1d(_ConstantPadNd):
    _axes = 1


class ConstantPad2d(_ConstantPadNd):
    _axes = 2


class ConstantPad3d(_ConstantPadNd):
    _axes = 3


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    pass


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    pass


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    pass
