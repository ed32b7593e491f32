"""Schedulers whose factors come from the user's functions of the step number."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from eagerly.optim.lr_scheduler._base import LRScheduler, Rate, per_group, restore, state_of
from eagerly.optim.optimizer import Optimizer, StateDict

Factor = Callable[[int], float]


class _FunctionLR(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: Factor | Sequence[Factor], last_epoch: int = -1) -> None:
        self.lr_lambdas: list[Factor] = per_group("lr_lambda", lr_lambda, optimizer)
        for function in self.lr_lambdas:
            if not callable(function):
                raise TypeError(f"{type(self).__name__}: lr_lambda must be callable, got {type(function).__name__}")
        super().__init__(optimizer, last_epoch)

    def _times_factors(self, rates: list[Rate]) -> list[Rate]:
        return [rate * function(self.last_epoch) for rate, function in zip(rates, self.lr_lambdas, strict=False)]

    def state_dict(self) -> StateDict:
        return super().state_dict() | {"lr_lambdas": [state_of(function) for function in self.lr_lambdas]}

    def load_state_dict(self, state_dict: StateDict) -> None:
        states = state_dict["lr_lambdas"]
        self._require(
            len(states) == len(self.lr_lambdas), f"the state must be for {len(self.lr_lambdas)} groups", len(states)
        )
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})
        for function, state in zip(self.lr_lambdas, states, strict=True):
            restore(function, state)


class LambdaLR(_FunctionLR):
    """Sets the rates to their initial values times `lr_lambda(step)`."""

    def get_lr(self) -> list[Rate]:
        return self._times_factors(self.base_lrs)


class MultiplicativeLR(_FunctionLR):
    """Multiplies the current rates by `lr_lambda(step)`."""

    def get_lr(self) -> list[Rate]:
        rates = self._current_lrs()
        return rates if self._is_initial else self._times_factors(rates)
