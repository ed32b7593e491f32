"""The wrapper that PyTorch programs put around a model to use the devices of one machine."""

from __future__ import annotations

import eagerly
from eagerly import Tensor, accelerator
from eagerly.nn.modules.module import Module
from eagerly.utils._nested import Substitution

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Device = eagerly.device | str | int


def _moved(value: Any, device: eagerly.device) -> Any:
    return Substitution(Tensor, lambda tensor: tensor.to(device))(value)


class DataParallel(Module):
    """Runs `module` on one device of the accelerator, by default the first. Without one, it runs where it is.

    `dim` is where a batch would be split, so it makes no difference on one device.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Device] | None = None,
        output_device: Device | None = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.module = module
        self.device_ids: list[int] = []
        if not accelerator.is_available() or (device_ids is not None and len(device_ids) == 0):
            return
        if device_ids is not None and len(device_ids) > 1:
            raise NotImplementedError(f"DataParallel runs on one device, got device_ids={list(device_ids)}")
        self.src_device_obj = eagerly.device(0 if device_ids is None else device_ids[0])
        self.output_device = self.src_device_obj if output_device is None else eagerly.device(output_device)
        self.device_ids, self.dim = [self.src_device_obj.index or 0], dim
        module.to(self.src_device_obj)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)
        inputs, kwargs = _moved((inputs, kwargs), self.src_device_obj)
        return _moved(self.module(*inputs, **kwargs), eagerly.device(self.output_device))
