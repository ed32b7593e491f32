"""Schedulers made of others."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

from eagerly.optim.lr_scheduler._base import LRScheduler
from eagerly.optim.lr_scheduler._plateau import ReduceLROnPlateau
from eagerly.optim.optimizer import Optimizer, StateDict


class _CombinedLR(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        self._schedulers = list(schedulers)
        if not self._schedulers:
            raise ValueError(f"{name} needs at least one scheduler")
        for number, scheduler in enumerate(self._schedulers):
            if not hasattr(scheduler, "optimizer"):
                raise TypeError(f"{name}: item {number} must be a scheduler, got {type(scheduler).__name__}")
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(f"{name} cannot hold ReduceLROnPlateau, whose step needs a metric")
            self.optimizer = optimizer = optimizer or scheduler.optimizer
            if scheduler.optimizer is not optimizer:
                raise ValueError(f"{name}: scheduler {number} belongs to another optimizer")
        self._last_lr = self._group_values("lr")

    def _rewind(self) -> None:
        """Takes back the step that each constructor took."""
        for scheduler in self._schedulers:
            if isinstance(scheduler, _CombinedLR):
                scheduler._rewind()
            else:
                # One inside a nested SequentialLR may have been taken back already.
                scheduler.last_epoch = max(scheduler.last_epoch - 1, -1)

    def _update_lr(self, epoch: int | None = None) -> None:
        """Called only with 0, when an enclosing SequentialLR comes to this scheduler."""
        self._set_lrs(self._group_values("initial_lr"))
        self._initial_step()

    def state_dict(self) -> StateDict:
        return super().state_dict() | {"_schedulers": [scheduler.state_dict() for scheduler in self._schedulers]}

    def load_state_dict(self, state_dict: StateDict) -> None:
        states, count = state_dict["_schedulers"], len(self._schedulers)
        self._require(len(states) == count, f"the state must be for {count} schedulers", len(states))
        for scheduler, state in zip(self._schedulers, states, strict=True):
            scheduler.load_state_dict(state)
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})


class ChainedScheduler(_CombinedLR):
    """Steps all of its schedulers at each step, in order."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        super().__init__(schedulers, optimizer)

    def _initial_step(self) -> None:
        for scheduler in self._schedulers:
            scheduler._initial_step()
        self._last_lr = self._group_values("lr")

    def step(self) -> None:  # type: ignore[override]
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = self._group_values("lr")


class SequentialLR(_CombinedLR):
    """Changes to the next scheduler at each milestone. Each one begins at its own step 0, from the initial rates."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int], last_epoch: int = -1
    ) -> None:
        super().__init__(schedulers, optimizer)
        self._milestones = list(milestones)
        count = len(self._schedulers) - 1
        self._require(len(self._milestones) == count, f"there must be {count} milestones", milestones)
        self._require(self._milestones == sorted(self._milestones), "the milestones must be in order", milestones)
        self.last_epoch = last_epoch + 1
        self._set_lrs(self._group_values("initial_lr"))
        self._rewind()
        self._initial_step()

    def _initial_step(self) -> None:
        self._schedulers[bisect_right(self._milestones, 0)]._initial_step()
        self._last_lr = self._group_values("lr")

    def step(self) -> None:  # type: ignore[override]
        self.last_epoch += 1
        scheduler = self._schedulers[bisect_right(self._milestones, self.last_epoch)]
        if self.last_epoch in self._milestones:
            scheduler._update_lr(0)
        else:
            scheduler.step()
        self._last_lr = self._group_values("lr")
