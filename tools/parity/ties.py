"""Results that hold positions, where PyTorch does not say which of several equal elements is meant."""

from typing import Any

import torch

from tools.parity.translation import snapshot, tensors_in

# The position of `dim` among each op's arguments.
_DIM_POSITIONS = {"sort": 1, "argsort": 1, "topk": 2, "kthvalue": 2, "median": 1, "nanmedian": 1, "mode": 1}


def adopt_our_ties(name: str, args: Any, kwargs: dict[str, Any], theirs: Any, ours: Any) -> Any:
    """PyTorch's result as it would be had it broken ties as we did, if our way is valid; otherwise unchanged.

    The values are gathered from PyTorch's input afresh, so that its gradient follows our positions.
    """
    if name == "msort":
        # It returns no positions, so only its gradient shows its order, which we keep stable and PyTorch need not.
        return args[0].sort(dim=0, stable=True).values
    if name not in _DIM_POSITIONS or kwargs.get("stable") or not tensors_in(ours):
        return theirs
    if name != "argsort" and not isinstance(theirs, tuple):
        return theirs
    input, their_positions, chosen = args[0], tensors_in(theirs)[-1], snapshot(tensors_in(ours)[-1])
    if chosen.dtype != "int64" or chosen.shape != tuple(their_positions.shape):
        return theirs
    our_positions = torch.tensor(chosen.values)
    if torch.equal(our_positions, their_positions) or input.ndim == 0:
        return theirs
    dim = kwargs.get("dim", args[_DIM_POSITIONS[name]] if len(args) > _DIM_POSITIONS[name] else -1)
    mine, reference = (p if p.ndim == input.ndim else p.unsqueeze(dim) for p in (our_positions, their_positions))
    if mine.min() < 0 or mine.max() >= input.size(dim) or (mine.sort(dim).values.diff(dim=dim) == 0).any():
        return theirs
    selected = input.gather(dim, mine)
    candidate, wanted = selected.detach(), input.detach().gather(dim, reference)
    if name == "topk" and not kwargs.get("sorted", args[4] if len(args) > 4 else True):
        candidate, wanted = candidate.sort(dim).values, wanted.sort(dim).values
    if not ((candidate == wanted) | (candidate.isnan() & wanted.isnan())).all():
        return theirs
    return our_positions if name == "argsort" else type(theirs)((selected.view(our_positions.shape), our_positions))
