"""All of a model's parameters as one vector."""

from __future__ import annotations

import eagerly
from eagerly import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def _on_one_device(parameters: Iterable[Tensor]) -> list[Tensor]:
    listed = list(parameters)
    if len(devices := {str(parameter.device) for parameter in listed}) > 1:
        raise TypeError(f"the parameters must be on one device, got {' and '.join(sorted(devices))}")
    return listed


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    return eagerly.cat([parameter.reshape(-1) for parameter in _on_one_device(parameters)])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Makes each parameter share the elements of its part of `vec`."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"vector_to_parameters: vec must be a tensor, got {type(vec).__name__}")
    listed = _on_one_device(parameters)
    sizes = [parameter.numel() for parameter in listed]
    if vec.numel() < sum(sizes):
        raise RuntimeError(f"vector_to_parameters: the parameters have {sum(sizes)} elements, and vec {vec.numel()}")
    for parameter, part in zip(listed, vec.detach().view(-1)[: sum(sizes)].split(sizes), strict=True):
        parameter.data = part.view_as(parameter)
