"""The dropout functions, whose arguments and errors differ from those of the top-level ops."""

from __future__ import annotations

from eagerly import _C_ops
from eagerly._C import Tensor

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"]


def _bad_probability(p: float) -> ValueError:
    return ValueError(f"dropout probability has to be between 0 and 1, but got {p}")


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, stacklevel=3)


def _drop_channels(input: Tensor, p: float, training: bool, inplace: bool, is_batched: bool) -> Tensor:
    if not 0.0 <= p <= 1.0:
        raise _bad_probability(p)
    if not training or p == 0:
        return input
    batch = input if is_batched else input.unsqueeze(0)
    if inplace:
        _C_ops.feature_dropout_(batch, p, True)
        return input
    dropped = _C_ops.feature_dropout(batch, p, True)
    return dropped if is_batched else dropped.squeeze(0)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zeroes each element with probability `p` and scales the others by `1 / (1 - p)`."""
    if not 0.0 <= p <= 1.0:
        raise _bad_probability(p)
    if inplace and training and p > 0:
        return _C_ops.dropout_(input, p, training)
    return _C_ops.dropout(input, p, training)


def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """The dropout for SELU networks, which keeps the mean and the variance of a standard input."""
    if not 0.0 <= p <= 1.0:
        raise _bad_probability(p)
    if inplace and training and p > 0:
        return _C_ops.alpha_dropout_(input, p, training)
    return _C_ops.alpha_dropout(input, p, training)


def feature_alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """`alpha_dropout` of whole channels (dimension 1)."""
    if not 0.0 <= p <= 1.0:
        raise _bad_probability(p)
    if inplace and training and p > 0:
        return _C_ops.feature_alpha_dropout_(input, p, training)
    return _C_ops.feature_alpha_dropout(input, p, training)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels, for an input of shape `(N, C, L)` or `(C, L)`."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: Expected 2D or 3D input, but received a {input.ndim}D input")
    return _drop_channels(input, p, training, inplace, input.ndim == 3)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels, for an input of shape `(N, C, H, W)`."""
    if input.ndim == 3:
        _warn("dropout2d: a 3D input is taken as (N, C, L), not as (C, H, W); dropout1d is meant for that shape")
    elif input.ndim != 4:
        _warn(f"dropout2d: a {input.ndim}D input is deprecated, since it is no batch of images; use dropout")
    return _drop_channels(input, p, training, inplace, True)


def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels, for an input of shape `(N, C, D, H, W)` or `(C, D, H, W)`."""
    if input.ndim not in (4, 5):
        _warn(f"dropout3d: a {input.ndim}D input is deprecated, since it is no volume or batch of them; use dropout")
    return _drop_channels(input, p, training, inplace, input.ndim == 5)
