"""A softmax over many classes that spends less on the rare ones."""

from __future__ import annotations

from collections import namedtuple
from itertools import pairwise

import eagerly
from eagerly.nn.modules.container import ModuleList, Sequential
from eagerly.nn.modules.linear import Linear
from eagerly.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


_ASMoutput = namedtuple("_ASMoutput", ["output", "loss"])


class AdaptiveLogSoftmaxWithLoss(Module):
    """Takes classes sorted from the commonest to the rarest, which `cutoffs` divides into a shortlist and clusters.

    The head scores the shortlist and the clusters. Each cluster scores its own classes, through a projection that is
    `div_value` times narrower than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.cutoffs = [*cutoffs, n_classes]
        if len(self.cutoffs) < 2 or any(low >= high or high % 1 for low, high in pairwise([0, *self.cutoffs])):
            raise ValueError(
                f"cutoffs must be one or more rising integers from 1 to {n_classes - 1}, got {self.cutoffs[:-1]}"
            )
        self.in_features = in_features
        self.n_classes = n_classes
        self.div_value = div_value
        self.head_bias = head_bias
        self.shortlist_size = self.cutoffs[0]
        self.n_clusters = len(self.cutoffs) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**depth)
            self.tail.append(
                Sequential(
                    Linear(in_features, width, False, device, dtype), Linear(width, high - low, False, device, dtype)
                )
            )

    def reset_parameters(self) -> None:
        for layer in self.modules():
            if isinstance(layer, Linear):
                layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """Each target's log-probability, and minus their mean. Only the clusters that hold a target are run."""
        if target_.ndim > 1 or input_.ndim == 0 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(f"expected one target for each row of {input_.shape}, got {target_.shape}")
        rows, targets = input_.reshape(-1, input_.size(-1)), target_.reshape(-1)
        if ((targets < 0) | (targets >= self.n_classes)).any():
            raise RuntimeError(
                f"targets must be from 0 to {self.n_classes - 1}, got {int(targets.min())} to {int(targets.max())}"
            )
        in_head, in_cluster = targets, rows.new_zeros(len(rows))
        for number, (cluster, (low, high)) in enumerate(zip(self.tail, pairwise(self.cutoffs), strict=True)):
            is_member = (targets >= low) & (targets < high)
            members = is_member.nonzero().squeeze(1)
            if len(members):
                in_head = in_head.masked_fill(is_member, self.shortlist_size + number)
                picked = cluster(rows[members]).log_softmax(1).gather(1, targets[members, None] - low)
                in_cluster = in_cluster.index_copy(0, members, picked.squeeze(1).to(in_cluster.dtype))
        output = in_cluster + self.head(rows).log_softmax(1).gather(1, in_head[:, None]).squeeze(1)
        return _ASMoutput(output.reshape(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probabilities of all the classes."""
        shortlist, *clusters = self.head(input).log_softmax(-1).split([self.shortlist_size] + [1] * self.n_clusters, -1)
        tails = [own + layer(input).log_softmax(-1) for own, layer in zip(clusters, self.tail, strict=True)]
        return eagerly.cat([shortlist, *tails], -1)

    def predict(self, input: Tensor) -> Tensor:
        """The likeliest class. The clusters are run only for the rows in which one beats the shortlist."""
        best: Tensor = self.head(input).argmax(1)
        undecided = best >= self.shortlist_size
        best[undecided] = self.log_prob(input[undecided]).argmax(1)
        return best
