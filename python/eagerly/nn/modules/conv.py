"""Convolutions and their transposes."""

from __future__ import annotations

import math

from eagerly.nn import functional as F
from eagerly.nn.modules._layers import empty_parameter, fill_uniformly, joined, settings
from eagerly.nn.modules.module import Module
from eagerly.nn.modules.utils import _per_axis, _reverse_repeat_tuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType, Sizes
    from eagerly.nn.parameter import Parameter

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]


_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


def _margins(padding: str | Sequence[int], kernel_size: Sequence[int], dilation: Sequence[int]) -> Sequence[int]:
    """The padding as `pad` takes it. Of an odd total for "same", the larger half goes after the input."""
    if not isinstance(padding, str):
        return _reverse_repeat_tuple(padding, 2)
    totals = [(k - 1) * d if padding == "same" else 0 for k, d in zip(kernel_size, dilation, strict=True)]
    return [margin for total in reversed(totals) for margin in (total // 2, total - total // 2)]


class _ConvNd(Module):
    """The parameters start uniform within `1 / sqrt(n)` of zero, where `n` is the size of `weight[0]`."""

    _axes: int
    _convolve: Callable[..., Tensor]
    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: str | tuple[int, ...],
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        name = type(self).__name__
        if groups <= 0 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{name}: groups must be positive and divide both {in_channels} and {out_channels}, got {groups}"
            )
        if isinstance(padding, str) and padding not in ("same", "valid"):
            raise ValueError(f"{name}: padding must be sizes, 'same' or 'valid', got {padding!r}")
        if padding == "same" and set(stride) != {1}:
            raise ValueError(f"{name}: padding='same' needs a stride of 1, got {stride}")
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"{name}: padding_mode must be one of {', '.join(_PADDING_MODES)}; got {padding_mode!r}")
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = kernel_size
        self.stride = stride
        self.padding: Any = padding
        self.dilation = dilation
        self.transposed = transposed
        self.output_padding = output_padding
        self.groups = groups
        self.padding_mode = padding_mode
        self._reversed_padding_repeated_twice = _margins(padding, kernel_size, dilation)
        whole, grouped = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        self.weight = empty_parameter((whole, grouped // groups, *kernel_size), device, dtype)
        self.register_parameter("bias", empty_parameter(out_channels, device, dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        fill_uniformly(math.prod(self.weight.shape[1:]), self.weight, self.bias)

    def extra_repr(self) -> str:
        zeros, ones = (0,) * len(self.stride), (1,) * len(self.stride)
        window = settings(self, "kernel_size", "stride", padding=zeros, dilation=ones, output_padding=zeros, groups=1)
        bias = "bias=False" if self.bias is None else ""
        return joined(self.in_channels, self.out_channels, window, bias, settings(self, padding_mode="zeros"))


class _Conv(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: str | Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        kernel, strides, dilations, zeros = (_per_axis(n, self._axes) for n in (kernel_size, stride, dilation, 0))
        pads = padding if isinstance(padding, str) else _per_axis(padding, self._axes)
        window = kernel, strides, pads, dilations
        super().__init__(in_channels, out_channels, *window, False, zeros, groups, bias, padding_mode, device, dtype)

    # Subclasses call this with a weight of their own making.
    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            input, padding = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode), 0
        return self._convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class _ConvTransposeNd(_ConvNd):
    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[int],
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """A stride maps several sizes to one, so the transpose has a choice, which `output_size` makes."""
        if output_size is None:
            return self.output_padding
        name, axes = type(self).__name__, range(-num_spatial_dims, 0)
        if len(output_size) not in (num_spatial_dims, input.ndim):
            raise ValueError(f"{name}: output_size must have {len(axes)} or {input.ndim} items, got {output_size}")
        spans = [(kernel_size[a] - 1) * (1 if dilation is None else dilation[a]) + 1 for a in axes]
        least = [(input.size(a) - 1) * stride[a] + spans[a] - 2 * padding[a] for a in axes]
        extra = [output_size[a] - least[a] for a in axes]
        if not all(0 <= extra[a] < stride[a] for a in axes):
            most = [least[a] + stride[a] - 1 for a in axes]
            raise ValueError(f"{name}: for this input, output_size must be from {least} to {most}, got {output_size}")
        return extra


class _ConvTranspose(_ConvTransposeNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        if padding_mode != "zeros" or isinstance(padding, str):
            name = type(self).__name__
            raise ValueError(f"{name}: padding must be sizes in the mode 'zeros', got {padding=} and {padding_mode=}")
        sizes = kernel_size, stride, padding, dilation, output_padding
        kernel, strides, pads, dilations, extra = (_per_axis(n, self._axes) for n in sizes)
        window = kernel, strides, pads, dilations
        super().__init__(in_channels, out_channels, *window, True, extra, groups, bias, padding_mode, device, dtype)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        stride, padding, dilation = self.stride, self.padding, self.dilation
        extra = self._output_padding(input, output_size, stride, padding, self.kernel_size, self._axes, dilation)
        return self._convolve(input, self.weight, self.bias, stride, padding, extra, self.groups, dilation)


class Conv1d(_Conv):
    _axes, _convolve = 1, staticmethod(F.conv1d)


class Conv2d(_Conv):
    _axes, _convolve = 2, staticmethod(F.conv2d)


class Conv3d(_Conv):
    _axes, _convolve = 3, staticmethod(F.conv3d)


class ConvTranspose1d(_ConvTranspose):
    _axes, _convolve = 1, staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_ConvTranspose):
    _axes, _convolve = 2, staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_ConvTranspose):
    _axes, _convolve = 3, staticmethod(F.conv_transpose3d)
