"""What the relaxations of discrete distributions share (Maddison, Mnih and Teh, 2017)."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from eagerly._C import Tensor
from eagerly.distributions.distribution import Distribution, forwarded
from eagerly.distributions.transformed_distribution import TransformedDistribution
from eagerly.distributions.transforms import Transform


def checked_temperature(temperature: Tensor | float, like: Tensor, validate_args: bool) -> Tensor:
    temperature = temperature if isinstance(temperature, Tensor) else like.new_tensor(temperature)
    if validate_args and not (temperature > 0).all():
        raise ValueError(f"temperature must be positive: {temperature}")
    return temperature


class Relaxed(TransformedDistribution):
    has_rsample = True
    temperature = forwarded("base_dist.temperature")
    probs = forwarded("base_dist.probs")
    logits = forwarded("base_dist.logits")
    _batched: ClassVar = TransformedDistribution._batched
    _unconstrained: ClassVar[Callable[..., Distribution]]
    _squash: ClassVar[type[Transform]]

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = type(self)._unconstrained(temperature, probs, logits, validate_args)
        super().__init__(base, self._squash(), validate_args)
