"""Norms over each channel of each sample."""

from __future__ import annotations

from eagerly.nn import functional as F
from eagerly.nn.modules.batchnorm import _NormBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType

__all__ = ["InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d"]


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def _get_no_batch_dim(self) -> int:
        return self._ranks[0]

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        batch = input.unsqueeze(0) if input.ndim == self._get_no_batch_dim() else input
        if batch.size(1) != self.num_features:
            message = f"{type(self).__name__}: num_features is {self.num_features}, but got {batch.size(1)} channels"
            if self.affine:
                raise ValueError(message)
            import warnings

            warnings.warn(message, stacklevel=2)
        from_input = self.training or not self.track_running_stats
        mean, var = self.running_mean, self.running_var
        output = F.instance_norm(batch, mean, var, self.weight, self.bias, from_input, self.momentum or 0.0, self.eps)
        return output if batch is input else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    _ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    _ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    _ranks = (4, 5)
