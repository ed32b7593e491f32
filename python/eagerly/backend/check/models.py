"""Two small models, written with `nn.functional`. Their training shows which kernels matter."""

from __future__ import annotations

from collections.abc import Callable

import eagerly
from eagerly import _C, Tensor
from eagerly.nn import functional as F

# Makes its weights with the given function, and returns the function that computes its loss.
Model = Callable[[Callable[..., Tensor], str], Callable[[], Tensor]]


def transformer(weight: Callable[..., Tensor], device: str) -> Callable[[], Tensor]:
    batch, length, width, heads, words = 4, 12, 32, 4, 40
    tokens = eagerly.randint(words, (batch, length + 1)).to(device)
    table, places, gain, shift = weight(words, width), weight(length, width), weight(width), weight(width)
    mix, merge, up, down = weight(3 * width, width), weight(width, width), weight(64, width), weight(width, 64)

    def loss() -> Tensor:
        x = F.dropout(F.embedding(tokens[:, :-1], table) + places, 0.1)
        mixed = F.linear(F.layer_norm(x, (width,), gain + 1, shift), mix)
        query, key, value = mixed.view(batch, length, 3, heads, -1).permute(2, 0, 3, 1, 4).unbind()
        attended = F.scaled_dot_product_attention(query, key, value, dropout_p=0.1, is_causal=True)
        x = x + F.linear(attended.transpose(1, 2).reshape(x.shape), merge)
        x = x + F.dropout(F.linear(F.gelu(F.linear(F.layer_norm(x, (width,)), up)), down), 0.1)
        return F.cross_entropy(F.linear(x, table).flatten(0, 1), tokens[:, 1:].flatten())

    return loss


def convolutional_net(weight: Callable[..., Tensor], device: str) -> Callable[[], Tensor]:
    images, labels = eagerly.randn(8, 3, 12, 12).to(device), eagerly.randint(10, (8,)).to(device)
    first, second, bias, gain, last = weight(8, 3, 3, 3), weight(12, 8, 3, 3), weight(12), weight(8), weight(10, 48)
    mean, variance = eagerly.zeros(8, device=device), eagerly.ones(8, device=device)

    def loss() -> Tensor:
        x = F.batch_norm(F.conv2d(images, first, padding=1), mean, variance, gain + 1, training=True)
        x = F.avg_pool2d(F.relu(F.conv2d(F.max_pool2d(F.relu(x), 2), second, bias)), 2)
        return F.cross_entropy(F.linear(F.dropout(x.flatten(1), 0.2), last), labels)

    return loss


MODELS: dict[str, Model] = {"transformer": transformer, "convolutional net": convolutional_net}


def train(model: Model, device: str, steps: int) -> list[float]:
    """The loss at each step, from the same weights, data and random numbers on any device."""
    eagerly.manual_seed(0)
    weights: list[Tensor] = []

    def weight(*shape: int) -> Tensor:
        weights.append((eagerly.randn(shape) * 0.2).to(device).requires_grad_())
        return weights[-1]

    loss = model(weight, device)
    optimizer = eagerly.optim.AdamW(weights, lr=0.01, eps=1e-4)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        losses.append(float(value.item()))
    return losses


def rank_missing_kernels(device: str) -> list[dict[str, str | float]]:
    """The ops without a kernel, by the share of training time that they take."""
    from time import perf_counter

    for model in MODELS.values():
        train(model, device, steps=1)  # compiles kernels and fills caches
    _C.watch_backend(_C.resolve_device(device).type, True, True)
    _C.take_route_counts()
    start = perf_counter()
    for model in MODELS.values():
        train(model, device, steps=2)
    total = perf_counter() - start
    rows = sorted(_C.take_route_counts().items(), key=lambda row: -row[1][3])
    return [
        {"op": name, "share": seconds / total, "runs": "cpu" if trips else "decomposed"}
        for name, (_, _, trips, seconds) in rows
        if seconds > 0
    ]
