"""Looking up embeddings. With `max_norm`, these functions change their weight behind autograd's back."""

from __future__ import annotations

from eagerly import _C_ops
from eagerly._C import Tensor

__all__ = ["embedding", "embedding_bag"]


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The rows of `weight` at the indices in `input`.

    Row `padding_idx` gets no gradient. `max_norm` first scales down, in place, the picked rows whose norm exceeds it.
    Sparse gradients are out of scope, so `sparse` raises if a gradient is being recorded.
    """
    if padding_idx is None:
        padding_idx = -1
    elif padding_idx != 0:
        if not -len(weight) <= padding_idx < len(weight):
            raise AssertionError(f"embedding: Padding_idx must be within the {len(weight)} rows, got {padding_idx}")
        padding_idx %= len(weight)
    if max_norm is not None:
        _C_ops.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    return _C_ops.embedding(weight, input, padding_idx, scale_grad_by_freq, sparse)


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The "sum", "mean" or "max" of each bag of embeddings, which is zero for an empty one.

    A bag is a row of a 2-D `input`, or the part of a 1-D one from one of the `offsets` to the next. Indices that equal
    `padding_idx` are in no bag. The other options are those of `embedding`.
    """
    if max_norm is not None:
        _C_ops.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    return _C_ops._embedding_bag(
        weight, input, offsets, mode, per_sample_weights, include_last_offset, padding_idx, scale_grad_by_freq, sparse
    )
