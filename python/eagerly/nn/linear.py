"""The affine layer, and layers that only pass on or reshape their input."""

from __future__ import annotations

import eagerly
from eagerly import Tensor
from eagerly.nn import init
from eagerly.nn.functional import linear
from eagerly.nn.module import Module
from eagerly.nn.parameter import Parameter


class Linear(Module):
    """Computes `input @ weight.T + bias`. Both parameters start uniform within `1 / sqrt(in_features)` of zero."""

    weight: Parameter
    bias: Parameter | None

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: eagerly.device | str | None = None,
        dtype: eagerly.dtype | None = None,
    ) -> None:
        super().__init__()
        self.in_features = in_features
        self.out_features = out_features
        self.weight = Parameter(eagerly.empty((out_features, in_features), device=device, dtype=dtype))
        self.register_parameter("bias", Parameter(self.weight.new_empty((out_features,))) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = self.in_features**-0.5 if self.in_features else 0.0
        init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            init.uniform_(self.bias, -bound, bound)

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"


class Identity(Module):
    """Returns its input. It accepts any arguments, so that it can stand in for any layer."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        return input


class Flatten(Module):
    """Merges a run of dimensions, by default all but the batch's."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim = start_dim
        self.end_dim = end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)

    def extra_repr(self) -> str:
        return f"start_dim={self.start_dim}, end_dim={self.end_dim}"
