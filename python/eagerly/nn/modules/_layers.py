"""What the layers have in common: making parameters, checking ranks and describing settings."""

from __future__ import annotations

import eagerly
from eagerly.nn import init
from eagerly.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeAlias

    from eagerly import Tensor

    Device: TypeAlias = eagerly.device | str | int | None
    DType: TypeAlias = eagerly.dtype | None
    Sizes: TypeAlias = int | Sequence[int]


def empty_parameter(shape: Sizes, device: Device, dtype: DType) -> Parameter:
    return Parameter(eagerly.empty(shape, device=device, dtype=dtype))


def fill_uniformly(fan_in: int, *parameters: Tensor | None) -> None:
    """The start of most layers' parameters: uniform within `1 / sqrt(fan_in)` of zero."""
    bound = fan_in**-0.5 if fan_in else 0.0
    for parameter in parameters:
        if parameter is not None:
            init.uniform_(parameter, -bound, bound)


def fill_as_identity(weight: Tensor | None, bias: Tensor | None) -> None:
    """The start of a norm's scale and shift."""
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)


def wrong_rank(layer: object, input: Tensor, ranks: Sequence[int], name: str = "input") -> ValueError:
    expected = " or ".join(f"{rank}D" for rank in ranks)
    return ValueError(f"{type(layer).__name__}: expected {expected} {name}, got the shape {tuple(input.shape)}")


def settings(layer: object, *names: str, **defaults: object) -> str:
    """For `extra_repr`: the attributes in `names`, then those in `defaults` that have another value."""
    changed = [name for name, default in defaults.items() if getattr(layer, name) != default]
    return ", ".join(f"{name}={getattr(layer, name)}" for name in (*names, *changed))


def joined(*parts: object) -> str:
    return ", ".join(filter(None, map(str, parts)))
