"""Batch norms, and the running statistics that they share with instance norms."""

from __future__ import annotations

import eagerly
from eagerly.nn import functional as F
from eagerly.nn.modules._layers import joined, settings, wrong_rank
from eagerly.nn.modules.normalization import _Affine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d"]


class _NormBase(_Affine):
    _version = 2
    _ranks: tuple[int, ...]

    # None without `track_running_stats`.
    running_mean: Tensor | Any
    running_var: Tensor | Any
    num_batches_tracked: Tensor | Any

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        self._add_parameters(num_features, affine, bias, device, dtype)
        buffers = {
            "running_mean": eagerly.zeros(num_features, device=device, dtype=dtype),
            "running_var": eagerly.ones(num_features, device=device, dtype=dtype),
            "num_batches_tracked": eagerly.zeros((), device=device, dtype=eagerly.int64),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._ranks:
            raise wrong_rank(self, input, self._ranks)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *args: Any, **kwargs: Any
    ) -> None:
        # Many published checkpoints are older than the counter.
        counter = self.num_batches_tracked
        if counter is not None and local_metadata.get("version", 1) < 2:
            kept = eagerly.zeros_like(counter, device="cpu") if counter.is_meta else counter
            state_dict.setdefault(prefix + "num_batches_tracked", kept)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args, **kwargs)

    def extra_repr(self) -> str:
        affine = self._settings("eps", "momentum", "affine")
        return joined(self.num_features, affine, settings(self, "track_running_stats"))


class _BatchNorm(_NormBase):
    """Normalises each channel over the batch in training, and by the running statistics in evaluation.

    With `momentum=None` those are the plain average of all the batches so far.
    """

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, var = self.running_mean, self.running_var
        if not self.training:
            return F.batch_norm(input, mean, var, self.weight, self.bias, mean is None, 0.0, self.eps)
        if not self.track_running_stats:
            return F.batch_norm(input, None, None, self.weight, self.bias, True, 0.0, self.eps)
        counter, momentum = self.num_batches_tracked, self.momentum
        if momentum is None:
            momentum = 0.0 if counter is None or counter.is_meta else 1 / (int(counter) + 1)
        output = F.batch_norm(input, mean, var, self.weight, self.bias, True, momentum, self.eps)
        # Last, so that a rejected batch is not counted.
        if counter is not None:
            counter.add_(1)
        return output


class BatchNorm1d(_BatchNorm):
    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    _ranks = (5,)
