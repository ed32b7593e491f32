"""Linear algebra: the ops whose spec puts them here. Those that factor a matrix take float32 and float64."""

from __future__ import annotations

from eagerly._C import LinAlgError as LinAlgError
from eagerly._C import Tensor
from eagerly._linalg_ops import *  # noqa: F403

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

_COMPLEX = "gives complex numbers, and Eagerly has no complex dtypes; for a symmetric matrix, use"


def eig(input: Tensor, *, out: Sequence[Tensor] | None = None) -> NoReturn:
    """Not supported, since the results are complex."""
    raise NotImplementedError(f"linalg.eig {_COMPLEX} linalg.eigh")


def eigvals(input: Tensor, *, out: Tensor | None = None) -> NoReturn:
    """Not supported, since the results are complex."""
    raise NotImplementedError(f"linalg.eigvals {_COMPLEX} linalg.eigvalsh")
