"""Layers that learn how many features or channels their input has when they first see one."""

from __future__ import annotations

import math

from eagerly.nn.modules import batchnorm, conv, instancenorm
from eagerly.nn.modules._layers import fill_uniformly, wrong_rank
from eagerly.nn.modules.lazy import LazyModuleMixin
from eagerly.nn.modules.linear import Linear
from eagerly.nn.parameter import UninitializedBuffer, UninitializedParameter, is_lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType, Sizes

__all__ = [
    "LazyBatchNorm1d",
    "LazyBatchNorm2d",
    "LazyBatchNorm3d",
    "LazyConv1d",
    "LazyConv2d",
    "LazyConv3d",
    "LazyConvTranspose1d",
    "LazyConvTranspose2d",
    "LazyConvTranspose3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
    "LazyLinear",
]


class _LazyLayer(LazyModuleMixin):
    """Is built as the ordinary layer for no inputs, whose tensors then give way to uninitialized ones.

    `initialize_parameters` leaves alone what a state dict has already filled.
    """

    def __init__(self: Any, *args: Any) -> None:
        super().__init__(0, *args)
        for kind, table in (UninitializedParameter, self._parameters), (UninitializedBuffer, self._buffers):
            for name, tensor in list(table.items()):
                if tensor is not None and tensor.ndim:
                    setattr(self, name, kind(device=tensor.device, dtype=tensor.dtype))

    def reset_parameters(self) -> None:
        if not self.has_uninitialized_params():
            super().reset_parameters()  # type: ignore[misc]

    def _draw_parameters(self: Any, weight_shape: tuple[int, ...], outputs: int) -> None:
        for parameter, shape in (self.weight, weight_shape), (self.bias, (outputs,)):
            if is_lazy(parameter):
                parameter.materialize(shape)
                fill_uniformly(math.prod(weight_shape[1:]), parameter)


class LazyLinear(_LazyLayer, Linear):
    """A `Linear` whose `in_features` is the size of its first input's last dimension."""

    cls_to_become = Linear

    def __init__(self, out_features: int, bias: bool = True, device: Device = None, dtype: DType = None) -> None:
        super().__init__(out_features, bias, device, dtype)

    def initialize_parameters(self, input: Tensor) -> None:
        self.in_features = input.shape[-1] if is_lazy(self.weight) else self.weight.shape[1]
        self._draw_parameters((self.out_features, self.in_features), self.out_features)


class _LazyConvNd(_LazyLayer, conv._ConvNd):
    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        if not is_lazy(self.weight):
            channels = self.weight.shape[0] if self.transposed else self.weight.shape[1] * self.groups
        elif input.ndim not in (ranks := (self._axes + 1, self._axes + 2)):
            raise RuntimeError(*wrong_rank(self, input, ranks).args)
        elif (channels := input.shape[-self._axes - 1]) % self.groups:
            raise ValueError(f"{type(self).__name__}: {self.groups} groups do not divide {channels} channels")
        self.in_channels = channels
        whole, grouped = (channels, self.out_channels) if self.transposed else (self.out_channels, channels)
        self._draw_parameters((whole, grouped // self.groups, *self.kernel_size), self.out_channels)


class _LazyConv(_LazyConvNd):
    def __init__(
        self,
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
        window = kernel_size, stride, padding, dilation
        super().__init__(out_channels, *window, groups, bias, padding_mode, device, dtype)


class _LazyConvTranspose(_LazyConvNd):
    def __init__(
        self,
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
        window = kernel_size, stride, padding, output_padding
        super().__init__(out_channels, *window, groups, bias, dilation, padding_mode, device, dtype)


class _LazyNorm(_LazyLayer, batchnorm._NormBase):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, device, dtype)
        if not bias:
            self.bias = None

    def initialize_parameters(self, input: Tensor) -> None:
        self._check_input_dim(input)
        starts = (self.weight, 1), (self.bias, 0), (self.running_mean, 0), (self.running_var, 1)
        loaded = [len(tensor) for tensor, _ in starts if tensor is not None and not is_lazy(tensor)]
        is_one_sample = isinstance(self, instancenorm._InstanceNorm) and input.ndim == self._get_no_batch_dim()
        self.num_features = loaded[0] if loaded else input.shape[0 if is_one_sample else 1]
        for tensor, value in starts:
            if is_lazy(tensor):
                tensor.materialize((self.num_features,))  # type: ignore[union-attr]
                tensor.detach().fill_(value)


class LazyConv1d(_LazyConv, conv.Conv1d):
    cls_to_become = conv.Conv1d


class LazyConv2d(_LazyConv, conv.Conv2d):
    cls_to_become = conv.Conv2d


class LazyConv3d(_LazyConv, conv.Conv3d):
    cls_to_become = conv.Conv3d


class LazyConvTranspose1d(_LazyConvTranspose, conv.ConvTranspose1d):
    cls_to_become = conv.ConvTranspose1d


class LazyConvTranspose2d(_LazyConvTranspose, conv.ConvTranspose2d):
    cls_to_become = conv.ConvTranspose2d


class LazyConvTranspose3d(_LazyConvTranspose, conv.ConvTranspose3d):
    cls_to_become = conv.ConvTranspose3d


class LazyBatchNorm1d(_LazyNorm, batchnorm.BatchNorm1d):
    cls_to_become = batchnorm.BatchNorm1d


class LazyBatchNorm2d(_LazyNorm, batchnorm.BatchNorm2d):
    cls_to_become = batchnorm.BatchNorm2d


class LazyBatchNorm3d(_LazyNorm, batchnorm.BatchNorm3d):
    cls_to_become = batchnorm.BatchNorm3d


class LazyInstanceNorm1d(_LazyNorm, instancenorm.InstanceNorm1d):
    cls_to_become = instancenorm.InstanceNorm1d


class LazyInstanceNorm2d(_LazyNorm, instancenorm.InstanceNorm2d):
    cls_to_become = instancenorm.InstanceNorm2d


class LazyInstanceNorm3d(_LazyNorm, instancenorm.InstanceNorm3d):
    cls_to_become = instancenorm.InstanceNorm3d
