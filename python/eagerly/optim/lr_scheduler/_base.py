"""What all schedulers share. Their attributes have PyTorch's names, since those are the keys of a state dict."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, TypeAlias

from eagerly import Tensor
from eagerly.optim.optimizer import Optimizer, StateDict, copied

Rate: TypeAlias = float | Tensor

# From how far a transition has gone in time, in [0, 1], to how far it has gone in value.
EASINGS: dict[str, Callable[[float], float]] = {
    "cos": lambda progress: (1 - math.cos(math.pi * progress)) / 2,
    "linear": lambda progress: progress,
}


def per_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    """A list of a value for each group, from such a list or from one value for all."""
    count = len(checked(optimizer).param_groups)
    if not isinstance(value, (list, tuple)):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{name} has {len(value)} values, but the optimizer has {count} parameter groups")
    return list(value)


def checked(optimizer: Optimizer) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"a scheduler needs an Optimizer, got {type(optimizer).__name__}")
    return optimizer


def state_of(function: object) -> StateDict | None:
    """The attributes of a callable object. A function is not saved."""
    return None if isinstance(function, FunctionType) or not hasattr(function, "__dict__") else dict(vars(function))


def restore(function: object, state: StateDict | None) -> None:
    if state:
        vars(function).update(state)


class LRScheduler:
    """The base class of schedulers. A subclass defines `get_lr`, and sets its attributes before it calls this.

    `last_epoch` is the number of the last step taken, for a schedule that resumes without its state dict.
    """

    _get_lr_called_within_step = False
    _is_initial = False  # during the step that the constructor takes

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = checked(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", copied(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(f"last_epoch={last_epoch} resumes a schedule, but group {number} has no 'initial_lr'")
        self.base_lrs = self._group_values("initial_lr")
        self.last_epoch = last_epoch
        self._initial_step()

    def _require(self, condition: bool, rule: str, value: object) -> None:
        if not condition:
            raise ValueError(f"{type(self).__name__}: {rule}, got {value!r}")

    def _group_values(self, name: str) -> list[Rate]:
        values = [group[name] for group in self.optimizer.param_groups]
        return [value.clone() if isinstance(value, Tensor) else value for value in values]

    def _set_lrs(self, rates: Iterable[Rate]) -> None:
        # A group that was added after the scheduler may have no rate, and then keeps its own.
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(float(rate))
            else:
                group["lr"] = float(rate)
        self._last_lr = self._group_values("lr")

    def _initial_step(self) -> None:
        self._step_count = 0
        self._is_initial = True
        try:
            self.step()
        finally:
            self._is_initial = False

    def _update_lr(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._get_lr_called_within_step = True
        try:
            self._set_lrs(self.get_lr() if epoch is None else self._get_closed_form_lr())
        finally:
            self._get_lr_called_within_step = False

    def _current_lrs(self) -> list[Rate]:
        """For a `get_lr` that builds on the current rates, and so would take a second step if a user called it."""
        if not self._get_lr_called_within_step:
            warnings.warn("get_lr() is not the current learning rate; use get_last_lr()", stacklevel=3)
        return self._group_values("lr")

    def get_lr(self) -> list[Rate]:
        """The rate of each group at step `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr()")

    def _get_closed_form_lr(self) -> list[Rate]:
        """The same, without relying on the step before."""
        return self.get_lr()

    def get_last_lr(self) -> list[Rate]:
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        """Goes on to the next step, or jumps to step `epoch`."""
        if self._step_count == 1 and not self.optimizer._opt_called:
            warnings.warn(
                "lr_scheduler.step() was called before optimizer.step(), so the first learning rate is skipped",
                stacklevel=2,
            )
        self._step_count += 1
        self._update_lr(epoch)

    def state_dict(self) -> StateDict:
        """The attributes, less the optimizer. The current rates are in the optimizer's own state dict."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: StateDict) -> None:
        vars(self).update(state_dict)


class _LRScheduler(LRScheduler):
    """The older name."""
