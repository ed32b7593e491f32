"""Multi-head attention, its masks and its cache. A mask is True where a query may read a key."""

# mypy: no-warn-return-any
from __future__ import annotations

import eagerly as torch
import eagerly.nn.functional as F
from eagerly import Tensor, nn


class Cache:
    """One layer's keys and values for the tokens that it has seen."""

    def __init__(self) -> None:
        self.held: tuple[Tensor, Tensor] | None = None

    def __len__(self) -> int:
        return 0 if self.held is None else self.held[0].size(2)

    def extend(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if self.held is not None:
            key, value = torch.cat([self.held[0], key], dim=2), torch.cat([self.held[1], value], dim=2)
        self.held = key, value
        return self.held


def padding_mask(attention_mask: Tensor | None) -> Tensor | None:
    """From (batch, keys), which is 0 at padding, to a mask for every head and query."""
    return None if attention_mask is None else attention_mask.bool()[:, None, None, :]


def causal_mask(ids: Tensor, past: int = 0, attention_mask: Tensor | None = None) -> Tensor:
    """Lets each of `ids` read itself and what precedes it, including `past` cached tokens, but no padding."""
    length = ids.size(1)
    mask = torch.ones(length, past + length, dtype=torch.bool, device=ids.device).tril(past)
    padding = padding_mask(attention_mask)
    return mask if padding is None else mask & padding


def split_heads(x: Tensor, head_size: int) -> Tensor:
    """From (batch, length, heads * head_size) to (batch, heads, length, head_size)."""
    return x.unflatten(2, (-1, head_size)).transpose(1, 2)


def merge_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


class Attention(nn.Module):
    """Attention with a projection each for the queries, keys, values and output."""

    def __init__(
        self, width: int, heads: int, head_size: int, dropout: float, bias: bool = True, scale: float | None = None
    ) -> None:
        super().__init__()
        self.head_size, self.dropout, self.scale = head_size, dropout, scale
        self.query = nn.Linear(width, heads * head_size, bias)
        self.key = nn.Linear(width, heads * head_size, bias)
        self.value = nn.Linear(width, heads * head_size, bias)
        self.output = nn.Linear(heads * head_size, width, bias)

    def forward(self, x: Tensor, mask: Tensor | None = None, memory: Tensor | None = None) -> Tensor:
        """Keys and values come from `memory` if it is given. A floating `mask` is added to the scores."""
        memory = x if memory is None else memory
        query, key, value = (
            split_heads(part, self.head_size) for part in (self.query(x), self.key(memory), self.value(memory))
        )
        dropout = self.dropout if self.training else 0.0
        return self.output(
            merge_heads(F.scaled_dot_product_attention(query, key, value, mask, dropout, scale=self.scale))
        )
