"""What both forms of weight and spectral normalisation share: the parametrization, and the older hook."""

from __future__ import annotations

import eagerly
from eagerly import Tensor
from eagerly.nn.functional import normalize
from eagerly.nn.modules.conv import ConvTranspose1d, ConvTranspose2d, ConvTranspose3d
from eagerly.nn.parameter import Parameter, is_lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from eagerly.nn.modules.module import Module


def slice_norms(weight: Tensor, dim: int) -> Tensor:
    """The norm of each slice along `dim`, shaped to broadcast. As in PyTorch, -1 gives the whole tensor's."""
    if dim == -1:
        return eagerly.linalg.vector_norm(weight)
    shape = [1] * weight.ndim
    shape[dim] = weight.size(dim)
    return eagerly.linalg.vector_norm(as_matrix(weight, dim), dim=1).view(shape)


def with_norms(magnitude: Tensor, direction: Tensor, dim: int) -> Tensor:
    return direction * (magnitude / slice_norms(direction, dim))


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    return weight.movedim(dim, 0).reshape(weight.size(dim), -1)


def output_dim(module: Module, dim: int | None) -> int:
    return int(isinstance(module, (ConvTranspose1d, ConvTranspose2d, ConvTranspose3d))) if dim is None else dim


def require_iterations(count: int) -> None:
    if count < 1:
        raise ValueError(f"spectral_norm: n_power_iterations must be positive, got {count}")


def random_directions(matrix: Tensor, eps: float) -> list[Tensor]:
    """First guesses at the left and right singular vectors."""
    return [normalize(matrix.new_empty(size).normal_(), dim=0, eps=eps) for size in matrix.shape]


def power_iteration(matrix: Tensor, left: Tensor, right: Tensor, count: int, eps: float) -> None:
    """Moves the vectors, in place and `left` first, towards those of the largest singular value."""
    with eagerly.no_grad():
        for _ in range(count):
            left.copy_(normalize(matrix.mv(right), dim=0, eps=eps))
            right.copy_(normalize(matrix.t().mv(left), dim=0, eps=eps))


def singular_value(matrix: Tensor, left: Tensor, right: Tensor) -> Tensor:
    # The copies let the next forward update the vectors before this one's backward, as in training a GAN.
    return left.clone().dot(matrix.mv(right.clone()))


class WeightHook:
    """A forward pre-hook that sets the attribute `name` from the module's tensors that have these suffixes."""

    suffixes: tuple[str, ...]

    def __init__(self, name: str) -> None:
        self.name = name

    def compute_weight(self, module: Module) -> Tensor:
        raise NotImplementedError

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))

    def _parts(self, module: Module) -> list[Tensor]:
        return [getattr(module, self.name + suffix) for suffix in self.suffixes]

    @classmethod
    def _find(cls, module: Module, name: str) -> int | None:
        hooks = module._forward_pre_hooks.items()
        return next((key for key, hook in hooks if isinstance(hook, cls) and hook.name == name), None)

    def _weight_of(self, module: Module) -> Parameter:
        if self._find(module, self.name) is not None:
            raise RuntimeError(f"{self.name!r} already has a {type(self).__name__} hook")
        weight = module.get_parameter(self.name)
        if is_lazy(weight):
            raise ValueError(f"{self.name!r} is uninitialized; call the module once before normalising it")
        return weight

    def _install(self, module: Module, parts: list[Tensor], first_value: Tensor) -> None:
        for suffix, part in zip(self.suffixes, parts, strict=True):
            register: Any = module.register_parameter if isinstance(part, Parameter) else module.register_buffer
            register(self.name + suffix, part)
        delattr(module, self.name)
        setattr(module, self.name, first_value)
        module.register_forward_pre_hook(self)

    @classmethod
    def _uninstall(cls, module: Module, name: str) -> None:
        if (key := cls._find(module, name)) is None:
            raise ValueError(f"{name!r} of {type(module).__name__} has no {cls.__name__} hook")
        hook = module._forward_pre_hooks.pop(key)
        weight = Parameter(hook.compute_weight(module))
        for suffix in cls.suffixes:
            delattr(module, name + suffix)
        setattr(module, name, weight)
