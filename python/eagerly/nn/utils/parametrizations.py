"""Weight and spectral normalisation as parametrizations."""

from __future__ import annotations

from eagerly import Tensor
from eagerly.nn.functional import normalize
from eagerly.nn.modules.module import Module
from eagerly.nn.utils import _norms
from eagerly.nn.utils.parametrize import register_parametrization

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    M = TypeVar("M", bound=Module)

__all__ = ["spectral_norm", "weight_norm"]

_FIRST_ITERATIONS = 15


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return _norms.with_norms(weight_g, weight_v, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return _norms.slice_norms(weight, self.dim), weight


def _rename_keys_of_the_hook(name: str, state: dict[str, Any], prefix: str, *unused: object) -> None:
    keys = [f"{prefix}{name}_g", f"{prefix}{name}_v"]
    if all(key in state for key in keys):
        for number, key in enumerate(keys):
            state[f"{prefix}parametrizations.{name}.original{number}"] = state.pop(key)


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Trains the norms of a tensor's slices along `dim` apart from their directions. Loads the hook's keys too."""
    from functools import partial

    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(partial(_rename_keys_of_the_hook, name))
    return module


class _SpectralNorm(Module):
    def __init__(self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        super().__init__()
        _norms.require_iterations(n_power_iterations)
        matrix = _norms.as_matrix(weight.detach(), dim)
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim % weight.ndim, eps
        if weight.ndim > 1:
            left, right = _norms.random_directions(matrix, eps)
            _norms.power_iteration(matrix, left, right, _FIRST_ITERATIONS, eps)
            self.register_buffer("_u", left)
            self.register_buffer("_v", right)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return normalize(weight, dim=0, eps=self.eps)
        matrix = _norms.as_matrix(weight, self.dim)
        if self.training:
            _norms.power_iteration(matrix, self._u, self._v, self.n_power_iterations, self.eps)
        return weight / _norms.singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: M, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> M:
    """Divides a tensor by its largest singular value, whose estimate improves with each read in training."""
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor):
        raise ValueError(f"spectral_norm: {type(module).__name__} has no tensor {name!r}")
    function = _SpectralNorm(weight, n_power_iterations, _norms.output_dim(module, dim), eps)
    return register_parametrization(module, name, function)
