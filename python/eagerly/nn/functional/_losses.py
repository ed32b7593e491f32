"""The loss that takes a function, which a spec cannot describe."""

from __future__ import annotations

from eagerly import _C_ops

__all__ = ["triplet_margin_with_distance_loss"]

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
