"""The limits of dtypes, and questions about promotion."""

from __future__ import annotations

from eagerly import _C, _C_ops
from eagerly._C import Tensor

# The bits of the exponent and of the fraction, and the decimal digits that always survive.
_FLOAT_FORMATS = {_C.float16: (5, 10, 3), _C.bfloat16: (8, 7, 2), _C.float32: (8, 23, 6), _C.float64: (11, 52, 15)}


def _as_dtype(type: _C.dtype) -> _C.dtype:
    """Turns Python's bool, int and float into dtypes, and refuses everything else that is not a usable one."""
    return _C.promote_types(type, type)


class _Limits:
    _SHOWN: tuple[str, ...]

    def __init__(self, dtype: _C.dtype) -> None:
        self.bits = 8 * dtype.itemsize
        self.dtype = repr(dtype).removeprefix("eagerly.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Limits) and self.dtype == other.dtype

    def __repr__(self) -> str:
        limits = "".join(f"{name}={getattr(self, name):g}, " for name in self._SHOWN)
        return f"{type(self).__name__}({limits}dtype={self.dtype})"


class finfo(_Limits):
    """The limits of a floating point dtype, by default the default one."""

    _SHOWN = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")

    def __init__(self, type: _C.dtype | None = None) -> None:
        dtype = _C.get_default_dtype() if type is None else _as_dtype(type)
        if not dtype.is_floating_point:
            raise TypeError(f"finfo() takes a floating point dtype, got {dtype}; use iinfo() for integers")
        super().__init__(dtype)
        exponent, fraction, digits = _FLOAT_FORMATS[dtype]
        bias = (1 << (exponent - 1)) - 1
        self.eps: float = 2.0**-fraction
        self.max: float = (2 - self.eps) * 2.0**bias
        self.min = -self.max
        self.smallest_normal: float = 2.0 ** (1 - bias)
        self.tiny = self.smallest_normal
        self.resolution = float(f"1e-{digits}")


class iinfo(_Limits):
    """The limits of an integer dtype."""

    _SHOWN = ("min", "max")

    def __init__(self, type: _C.dtype) -> None:
        dtype = _as_dtype(type)
        if dtype.is_floating_point or dtype is _C.bool:
            raise TypeError(f"iinfo() takes an integer dtype, got {dtype}; use finfo() for floats")
        super().__init__(dtype)
        self.min = -(1 << (self.bits - 1)) if dtype.is_signed else 0
        self.max = self.min + (1 << self.bits) - 1


def can_cast(from_: _C.dtype, to: _C.dtype) -> bool:
    """Whether an in-place or `out=` op may store a result of one dtype in the other."""
    source, target = _as_dtype(from_), _as_dtype(to)
    return target.is_floating_point or (not source.is_floating_point and (target is not _C.bool or source is _C.bool))


def _stand_in(operand: Tensor | float) -> Tensor | float:
    if isinstance(operand, Tensor):
        return _C_ops.ones((0,) if operand.ndim else (), dtype=operand.dtype)
    return 1 if type(operand) is int else operand


def result_type(tensor: Tensor | float, other: Tensor | float) -> _C.dtype:
    """The dtype that arithmetic on two tensors or numbers gives."""
    return _C_ops.mul(_stand_in(tensor), _stand_in(other)).dtype
