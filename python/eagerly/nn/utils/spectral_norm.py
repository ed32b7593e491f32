"""Spectral normalisation by a hook. `parametrizations.spectral_norm` is its successor."""

from __future__ import annotations

from eagerly import Tensor
from eagerly.nn.utils import _norms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from eagerly.nn.modules.module import Module

    M = TypeVar("M", bound=Module)


class SpectralNorm(_norms.WeightHook):
    suffixes = ("_orig", "_u", "_v")

    def __init__(self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        _norms.require_iterations(n_power_iterations)
        super().__init__(name)
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim, eps

    def compute_weight(self, module: Module, do_power_iteration: bool = False) -> Tensor:
        weight, left, right = self._parts(module)
        matrix = _norms.as_matrix(weight, self.dim)
        if do_power_iteration:
            _norms.power_iteration(matrix.t(), right, left, self.n_power_iterations, self.eps)
        return weight / _norms.singular_value(matrix, left, right)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))


def spectral_norm(
    module: M, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> M:
    """Divides a parameter by its largest singular value, whose estimate improves with each call in training."""
    hook = SpectralNorm(name, n_power_iterations, _norms.output_dim(module, dim), eps)
    weight = hook._weight_of(module)
    directions = _norms.random_directions(_norms.as_matrix(weight.detach(), hook.dim), eps)
    hook._install(module, [weight, *directions], weight.detach())
    return module


def remove_spectral_norm(module: M, name: str = "weight") -> M:
    SpectralNorm._uninstall(module, name)
    return module
