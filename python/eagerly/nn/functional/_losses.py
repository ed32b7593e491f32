"""The losses that take a function or an object, which a spec cannot describe."""

from __future__ import annotations

from eagerly import _C_ops
from eagerly._nn_ops import cross_entropy, linear

__all__ = ["linear_cross_entropy", "triplet_margin_with_distance_loss"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from eagerly._C import Tensor


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """The `triplet_margin_loss` under any distance, which is `pairwise_distance` by default."""
    name = "triplet_margin_with_distance_loss"
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"{name}: {reduction!r} is not a valid value for reduction; use 'mean', 'sum' or 'none'")
    if not margin > 0:
        raise ValueError(f"{name}: margin must be greater than 0, got {margin}")
    if not anchor.ndim == positive.ndim == negative.ndim:
        ranks = f"{anchor.ndim}, {positive.ndim} and {negative.ndim}"
        raise RuntimeError(f"{name}: all tensors must have the same number of dimensions, got {ranks}")
    distance = _C_ops.pairwise_distance if distance_function is None else distance_function
    together, apart = distance(anchor, positive), distance(anchor, negative)
    if swap:
        apart = apart.minimum(distance(positive, negative))
    losses = (together + margin - apart).relu()
    return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()


def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: None = None,
) -> Tensor:
    """The `cross_entropy` of a linear layer whose weight has the shape `(classes, *others, in_features)`."""
    name = "linear_cross_entropy"
    if options is not None:
        raise NotImplementedError(f"{name}: options are not supported; the logits are always computed whole")
    outputs = linear_weight.shape[:-1]
    if input.ndim not in (1, 2) or not outputs or (input.ndim == 1 and len(outputs) > 1):
        raise RuntimeError(f"{name}: an input of {input.shape} does not suit a weight of {linear_weight.shape}")
    if linear_bias is not None and linear_bias.shape != outputs:
        raise RuntimeError(f"{name}: linear_bias must have the shape {outputs}, got {linear_bias.shape}")
    logits = linear(input, linear_weight.flatten(0, -2), None if linear_bias is None else linear_bias.flatten())
    ignored = -100 if ignore_index is None else ignore_index
    return cross_entropy(logits.unflatten(-1, outputs), target, weight, None, ignored, None, reduction, label_smoothing)
