"""Weight normalisation by a hook. `parametrizations.weight_norm` is its successor."""

from __future__ import annotations

from eagerly import Tensor
from eagerly.nn.parameter import Parameter
from eagerly.nn.utils._norms import WeightHook, slice_norms, with_norms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from eagerly.nn.modules.module import Module

    M = TypeVar("M", bound=Module)


class WeightNorm(WeightHook):
    suffixes = ("_g", "_v")

    def __init__(self, name: str, dim: int | None) -> None:
        super().__init__(name)
        self.dim = -1 if dim is None else dim

    def compute_weight(self, module: Module) -> Tensor:
        magnitude, direction = self._parts(module)
        return with_norms(magnitude, direction, self.dim)


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Replaces a parameter by the norms of its slices along `dim`, `<name>_g`, and their directions, `<name>_v`."""
    hook = WeightNorm(name, dim)
    weight = hook._weight_of(module).detach()
    magnitude, direction = Parameter(slice_norms(weight, hook.dim)), Parameter(weight)
    hook._install(module, [magnitude, direction], with_norms(magnitude, direction, hook.dim))
    return module


def remove_weight_norm(module: M, name: str = "weight") -> M:
    WeightNorm._uninstall(module, name)
    return module
