"""Schedulers that multiply the current rates by a factor at each step, so that several can act on one optimizer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from eagerly.optim.lr_scheduler._base import LRScheduler, Rate
from eagerly.optim.optimizer import Optimizer


class _FactorLR(LRScheduler):
    def _total_factor(self, epoch: int) -> float:
        """The product of the factors up to that step."""
        raise NotImplementedError

    def _step_factor(self, epoch: int) -> float:
        """For a schedule whose total factor never reaches 0 before its end."""
        if epoch == 0:
            return self._total_factor(0)
        now, before = self._total_factor(epoch), self._total_factor(epoch - 1)
        # A rate that was loaded for a resumed schedule has this step's factor already.
        return 1.0 if self._is_initial or now == before else now / before

    def get_lr(self) -> list[Rate]:
        factor = self._step_factor(self.last_epoch)
        return [lr * factor for lr in self._current_lrs()]

    def _get_closed_form_lr(self) -> list[Rate]:
        factor = self._total_factor(self.last_epoch)
        return [lr * factor for lr in self.base_lrs]


class StepLR(_FactorLR):
    """Multiplies the rates by `gamma` once in `step_size` steps."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        self._require(step_size > 0, "step_size must be positive", step_size)
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _total_factor(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)

    def _step_factor(self, epoch: int) -> float:
        return self.gamma if epoch > 0 and epoch % self.step_size == 0 else 1.0


class MultiStepLR(_FactorLR):
    """Multiplies the rates by `gamma` at each milestone, as often as it is listed."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones = Counter(milestones)
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _total_factor(self, epoch: int) -> float:
        return self.gamma ** sum(count for milestone, count in self.milestones.items() if milestone <= epoch)

    def _step_factor(self, epoch: int) -> float:
        return self.gamma ** self.milestones.get(epoch, 0)


class ExponentialLR(_FactorLR):
    """Multiplies the rates by `gamma` at each step."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _total_factor(self, epoch: int) -> float:
        return self.gamma**epoch

    def _step_factor(self, epoch: int) -> float:
        return 1.0 if self._is_initial else self.gamma


class ConstantLR(_FactorLR):
    """Keeps the rates at `factor` times their value for the first `total_iters` steps."""

    def __init__(
        self, optimizer: Optimizer, factor: float = 1.0 / 3, total_iters: int = 5, last_epoch: int = -1
    ) -> None:
        self._require(0 <= factor <= 1, "factor must be in [0, 1]", factor)
        self.factor = factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _total_factor(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1.0

    def _step_factor(self, epoch: int) -> float:
        if epoch == 0:
            return self.factor
        return 1 / self.factor if epoch == self.total_iters else 1.0

    def get_lr(self) -> list[Rate]:
        # No factor can undo a factor of 0.
        return super().get_lr() if self.factor else self._get_closed_form_lr()


class LinearLR(_FactorLR):
    """Takes the rates from `start_factor` to `end_factor` times their value, in `total_iters` equal steps."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1.0 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self._require(0 < start_factor <= 1, "start_factor must be in (0, 1]", start_factor)
        self._require(0 <= end_factor <= 1, "end_factor must be in [0, 1]", end_factor)
        self.start_factor = start_factor
        self.end_factor = end_factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _total_factor(self, epoch: int) -> float:
        progress = _progress(epoch, self.total_iters)
        return self.start_factor * (1 - progress) + self.end_factor * progress


class PolynomialLR(_FactorLR):
    """Takes the rates to 0 in `total_iters` steps, as the remaining fraction of those to the `power`."""

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        self.total_iters = total_iters
        self.power = power
        super().__init__(optimizer, last_epoch)

    def _total_factor(self, epoch: int) -> float:
        return float((1 - _progress(epoch, self.total_iters)) ** self.power)


def _progress(epoch: int, total: int) -> float:
    # As in PyTorch, a schedule of no steps stays at its start.
    return min(epoch / total, 1.0) if total > 0 else 0.0
