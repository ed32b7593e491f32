"""Continues a text token by token."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import eagerly as torch

from .attention import Cache
from .gpt2 import GPT2
from .llama import Llama


def generate(
    model: GPT2 | Llama, prompt: Sequence[int], count: int, temperature: float = 0.0, top_k: int = 50
) -> Iterator[int]:
    """Yields `count` tokens: the likeliest at a temperature of 0, and otherwise a draw from the `top_k` likeliest."""
    caches = [Cache() for _ in model.layers]
    ids = torch.tensor([prompt], device=model.tokens.weight.device)
    for _ in range(count):
        with torch.no_grad():
            logits = model.predict(model.transform(ids, caches=caches)[:, -1])
        if temperature == 0:
            ids = logits.argmax(dim=1, keepdim=True)
        else:
            best, tokens = logits.topk(min(top_k, logits.size(1)))
            ids = tokens.gather(1, torch.multinomial((best / temperature).softmax(dim=1), 1))
        yield int(ids)
