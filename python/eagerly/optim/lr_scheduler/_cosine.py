"""Schedulers that follow half a cosine from the initial rates down to `eta_min`."""

from __future__ import annotations

import math

from eagerly.optim.lr_scheduler._base import LRScheduler, Rate
from eagerly.optim.optimizer import Optimizer


def _height(epoch: float, length: float) -> float:
    return (1 + math.cos(math.pi * epoch / length)) / 2


def _between(floor: float, rates: list[Rate], height: float) -> list[Rate]:
    return [floor + (rate - floor) * height for rate in rates]


class CosineAnnealingLR(LRScheduler):
    """Falls for `T_max` steps, then rises for as many, and so on. It builds on the current rates."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max = T_max
        self.eta_min = eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Rate]:
        rates = self._current_lrs()
        if self._is_initial:
            return rates
        self._require(self.T_max != 0, "T_max must be positive", self.T_max)
        now, before = _height(self.last_epoch, self.T_max), _height(self.last_epoch - 1, self.T_max)
        if before > 0:
            return _between(self.eta_min, rates, now / before)
        # No factor leads up from the bottom.
        return [rate + (base - self.eta_min) * now for rate, base in zip(rates, self.base_lrs, strict=False)]

    def _get_closed_form_lr(self) -> list[Rate]:
        return _between(self.eta_min, self.base_lrs, _height(self.last_epoch, self.T_max or 1))


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls for `T_0` steps and jumps back to the top. Each fall is `T_mult` times as long as the last."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self._require(isinstance(T_0, int) and T_0 > 0, "T_0 must be a positive integer", T_0)
        self._require(isinstance(T_mult, int) and T_mult > 0, "T_mult must be a positive integer", T_mult)
        self._require(isinstance(eta_min, (int, float)), "eta_min must be a number", eta_min)
        self.T_0 = T_0
        self.T_i = T_0  # the length of the current fall
        self.T_mult = T_mult
        self.eta_min = eta_min
        self.T_cur: float = last_epoch  # the steps since it began
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Rate]:
        return _between(self.eta_min, self.base_lrs, _height(self.T_cur, self.T_i))

    def step(self, epoch: float | None = None) -> None:
        """`epoch` may be fractional, for a rate that changes with each batch."""
        if epoch is not None:
            self._require(0 <= epoch < math.inf, "epoch must be at least 0 and finite", epoch)
            self._seek(epoch)
        elif self._is_initial or self.last_epoch < 0:
            self._seek(self.last_epoch + 1)
        else:
            self.last_epoch += 1
            self._settle(self.T_cur + 1, self.T_i)
        self._set_lrs(self.get_lr())

    def _seek(self, epoch: float) -> None:
        self.last_epoch = math.floor(epoch)
        self._settle(epoch, self.T_0)

    def _settle(self, elapsed: float, length: int) -> None:
        """Finds the place that is `elapsed` steps after the start of a fall of that length."""
        while self.T_mult > 1 and elapsed >= length:
            elapsed, length = elapsed - length, length * self.T_mult
        self.T_cur, self.T_i = elapsed % length, length

    def _update_lr(self, epoch: int | None = None) -> None:
        self.step(epoch)
