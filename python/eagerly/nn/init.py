"""Ways to fill a parameter. Each overwrites its tensor without recording, and returns it."""

from __future__ import annotations

import math

import eagerly
from eagerly import Generator, Tensor, no_grad

_GAINS = {"linear": 1, "sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}
_GAINS |= {f"{kind}{rank}d": 1 for kind in ("conv", "conv_transpose") for rank in (1, 2, 3)}


def _require_rank(caller: str, tensor: Tensor, least: int, most: int | None = None) -> None:
    if not least <= tensor.dim() <= (most or tensor.dim()):
        ranks = f"at least {least}" if most is None else least if most == least else f"{least} to {most}"
        raise ValueError(f"{caller}: the tensor must have {ranks} dimensions, got shape {tuple(tensor.shape)}")


def _working_dtype(tensor: Tensor) -> eagerly.dtype:
    if not tensor.is_floating_point():
        raise NotImplementedError(f"only a floating-point tensor can be filled this way, got {tensor.dtype}")
    return eagerly.promote_types(tensor.dtype, eagerly.float32)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    with no_grad():
        return tensor.uniform_(a, b, generator=generator)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None) -> Tensor:
    with no_grad():
        return tensor.normal_(mean, std, generator=generator)


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Draws from the part of a normal distribution that lies between the values `a` and `b`."""
    if not (std > 0 and a < b):
        raise ValueError(f"trunc_normal_: needs std > 0 and a < b, got std={std}, a={a}, b={b}")
    # Probabilities are precise near 0 and not near 1, so an interval in the upper tail is mirrored.
    scale = -std if a + b > 2 * mean else std
    low, high = sorted(math.erfc((mean - bound) / scale / math.sqrt(2)) / 2 for bound in (a, b))
    if high < 1e-290:
        raise ValueError(f"trunc_normal_: [{a}, {b}] is too many times std={std} away from mean={mean}")
    dtype = _working_dtype(tensor) if high > 1e-30 else eagerly.float64
    margin = eagerly.finfo(dtype).eps / 2  # keeps a draw off 0 and 1, whose quantiles are infinite
    chances = tensor.new_empty(tensor.shape, dtype=dtype).uniform_(low, high, generator=generator)
    values = eagerly.special.ndtri(chances.clamp_(high * margin, 1 - margin))
    with no_grad():
        return tensor.copy_(values.mul_(scale).add_(mean).clamp_(a, b))


def constant_(tensor: Tensor, val: float) -> Tensor:
    with no_grad():
        return tensor.fill_(val)


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    _require_rank("eye_", tensor, 2, 2)
    zeros_(tensor).detach().diagonal().fill_(1)
    return tensor


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Makes a convolution pass on as many channels of each group as fit."""
    _require_rank("dirac_", tensor, 3, 5)
    if groups < 1 or len(tensor) % groups:
        raise ValueError(f"dirac_: {len(tensor)} output channels cannot be split into {groups} groups")
    if zeros_(tensor).numel():
        centres = tensor.detach()[(..., *(size // 2 for size in tensor.shape[2:]))]
        centres.unflatten(0, (groups, -1)).diagonal(0, 1, 2).fill_(1)
    return tensor


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Draws a matrix with orthonormal rows or columns, whichever are fewer. Dimensions after the first count as one."""
    _require_rank("orthogonal_", tensor, 2)
    if tensor.numel() == 0 or tensor.is_meta:
        return tensor
    rows, columns = len(tensor), tensor.numel() // len(tensor)
    tall = tensor.new_empty((max(rows, columns), min(rows, columns)), dtype=_working_dtype(tensor))
    q, r = eagerly.linalg.qr(tall.normal_(generator=generator))
    # The signs that QR happens to choose would bias the draw.
    q = eagerly.where(r.diagonal() < 0, -q, q).mul_(gain)
    with no_grad():
        return tensor.copy_((q.t() if rows < columns else q).reshape(tensor.shape))


def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> Tensor:
    """Draws from a normal distribution, and zeroes the fraction `sparsity` of each column."""
    _require_rank("sparse_", tensor, 2, 2)
    if not 0 <= sparsity <= 1:
        raise ValueError(f"sparse_: sparsity must be between 0 and 1, got {sparsity}")
    order = tensor.new_empty(tensor.shape, dtype=_working_dtype(tensor)).uniform_(generator=generator).argsort(dim=0)
    normal_(tensor, 0.0, std, generator).detach().masked_fill_(order < math.ceil(sparsity * len(tensor)), 0)
    return tensor


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a layer's weights that makes up for what `nonlinearity` does to the variance."""
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        if isinstance(slope, bool) or not isinstance(slope, (int, float)):
            raise ValueError(f"the slope of leaky_relu must be a number, got {slope!r}")
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"unknown nonlinearity {nonlinearity!r}; choose from leaky_relu, {', '.join(_GAINS)}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    _require_rank("fan-in and fan-out", tensor, 2)
    outputs, inputs, *window = tensor.shape
    return inputs * math.prod(window), outputs * math.prod(window)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', got {mode!r}")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


def _std(gain: float, fan: float) -> float:
    return gain / math.sqrt(fan or 1)  # only a tensor with nothing to fill has a fan of 0


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return _std(gain, sum(_calculate_fan_in_and_fan_out(tensor)) / 2)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    return _std(calculate_gain(nonlinearity, a), _calculate_correct_fan(tensor, mode))


def _uniform_with_std(tensor: Tensor, std: float, generator: Generator | None) -> Tensor:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std, generator)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    return _uniform_with_std(tensor, _xavier_std(tensor, gain), generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


# The spellings of old programs.
uniform, normal, constant, eye, dirac = uniform_, normal_, constant_, eye_, dirac_
xavier_uniform, xavier_normal, orthogonal, sparse = xavier_uniform_, xavier_normal_, orthogonal_, sparse_
kaiming_uniform, kaiming_normal = kaiming_uniform_, kaiming_normal_
