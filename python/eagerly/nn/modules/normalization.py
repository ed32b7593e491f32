"""Norms that keep no running statistics."""

from __future__ import annotations

from numbers import Integral

from eagerly.nn import functional as F
from eagerly.nn.modules._layers import empty_parameter, fill_as_identity, joined, settings
from eagerly.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType, Sizes
    from eagerly.nn.parameter import Parameter

__all__ = ["GroupNorm", "LayerNorm", "LocalResponseNorm", "RMSNorm"]


def _as_shape(sizes: Any) -> tuple[int, ...]:
    return (int(sizes),) if isinstance(sizes, Integral) else tuple(sizes)


class _Affine(Module):
    """A norm that may scale and shift its result."""

    # None where the layer does not.
    weight: Parameter | Any
    bias: Parameter | Any

    def _add_parameters(self, shape: Sizes, affine: bool, bias: bool, device: Device, dtype: DType) -> None:
        self.register_parameter("weight", empty_parameter(shape, device, dtype) if affine else None)
        self.register_parameter("bias", empty_parameter(shape, device, dtype) if affine and bias else None)

    def reset_parameters(self) -> None:
        fill_as_identity(self.weight, self.bias)

    def _settings(self, *names: str) -> str:
        return f"{settings(self, *names)}, bias={self.bias is not None}"


class LayerNorm(_Affine):
    """Normalises over the last dimensions, whose sizes are `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = _as_shape(normalized_shape)
        self.eps = eps
        self.elementwise_affine = elementwise_affine
        self._add_parameters(self.normalized_shape, elementwise_affine, bias, device, dtype)
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return joined(self.normalized_shape, self._settings("eps", "elementwise_affine"))


class GroupNorm(_Affine):
    """Normalises each group of channels in each sample."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if num_groups <= 0 or num_channels % num_groups:
            raise ValueError(f"GroupNorm: {num_channels} channels cannot be split into {num_groups} equal groups")
        self.num_groups = num_groups
        self.num_channels = num_channels
        self.eps = eps
        self.affine = affine
        self._add_parameters(num_channels, affine, bias, device, dtype)
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return joined(self.num_groups, self.num_channels, self._settings("eps", "affine"))


class RMSNorm(Module):
    """Divides by the root mean square over the last dimensions. By default `eps` is that of the input's dtype."""

    weight: Parameter | Any

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = shape = _as_shape(normalized_shape)
        self.eps = eps
        self.elementwise_affine = elementwise_affine
        self.register_parameter("weight", empty_parameter(shape, device, dtype) if elementwise_affine else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        fill_as_identity(self.weight, None)

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return joined(self.normalized_shape, settings(self, "eps", "elementwise_affine"))


class LocalResponseNorm(Module):
    """Divides by `(k + alpha * m) ** beta`, where `m` is the mean square over `size` neighbouring channels."""

    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> None:
        super().__init__()
        self.size = size
        self.alpha = alpha
        self.beta = beta
        self.k = k

    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k)

    def extra_repr(self) -> str:
        return joined(self.size, settings(self, "alpha", "beta", "k"))
