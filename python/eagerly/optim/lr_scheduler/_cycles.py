"""Schedulers that raise the rates and lower them again, while the momentum goes the other way."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from eagerly.optim.lr_scheduler._base import EASINGS, LRScheduler, Rate, per_group, restore, state_of
from eagerly.optim.optimizer import Group, Optimizer, StateDict

PerGroup = float | Sequence[float]


class _CycleLR(LRScheduler):
    def _prepare_momentum(self, optimizer: Optimizer, base: PerGroup, peak: PerGroup, last_epoch: int) -> None:
        if "momentum" not in optimizer.defaults and "betas" not in optimizer.defaults:
            raise ValueError(f"{type(optimizer).__name__} has no momentum to cycle; pass cycle_momentum=False")
        self.use_beta1 = "betas" in optimizer.defaults
        bases, peaks = per_group("base_momentum", base, optimizer), per_group("max_momentum", peak, optimizer)
        if last_epoch == -1:
            for group, low, high in zip(optimizer.param_groups, bases, peaks, strict=True):
                group.update(max_momentum=high, base_momentum=low)

    def _set_momentum(self, group: Group, momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


class CyclicLR(_CycleLR):
    """Goes between `base_lr` and `max_lr` in straight lines. `mode` or `scale_fn` scales the height of each wave."""

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: PerGroup,
        max_lr: PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.8,
        max_momentum: PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        down = step_size_up if step_size_down is None else step_size_down
        self._require(
            step_size_up > 0 and down >= 0,
            "step_size_up must be positive, and step_size_down not negative",
            (step_size_up, down),
        )
        if scale_fn is None:
            modes = ("triangular", "triangular2", "exp_range")
            self._require(mode in modes, f"without a scale_fn, mode must be one of {modes}", mode)
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        self._require(scale_mode in ("cycle", "iterations"), "scale_mode must be 'cycle' or 'iterations'", scale_mode)
        base_lrs = per_group("base_lr", base_lr, optimizer)
        self.max_lrs: list[float] = per_group("max_lr", max_lr, optimizer)
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        self.mode = mode
        self.gamma = gamma
        self.scale_mode = scale_mode
        self._scale_fn_custom = scale_fn
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self._prepare_momentum(optimizer, base_momentum, max_momentum, last_epoch)
            self.base_momentums: list[float] = per_group("base_momentum", base_momentum, optimizer)
            self.max_momentums: list[float] = per_group("max_momentum", max_momentum, optimizer)
        self.optimizer = optimizer
        if last_epoch == -1:
            self._set_lrs(base_lrs)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: float) -> float:
        """The height of the wave, by the number of the cycle (from 1) or of the step, as `scale_mode` says."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "triangular":
            return 1.0
        return float(self.gamma**x if self.mode == "exp_range" else 0.5 ** (x - 1))

    def get_lr(self) -> list[Rate]:
        finished, steps = divmod(self.last_epoch, self.total_size)
        phase = steps / self.total_size
        height = phase / self.step_ratio if phase <= self.step_ratio else (1 - phase) / (1 - self.step_ratio)
        height *= self.scale_fn(int(finished) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            for group, low, high in zip(
                self.optimizer.param_groups, self.base_momentums, self.max_momentums, strict=False
            ):
                self._set_momentum(group, high - (high - low) * height)
        return [low + (high - low) * height for low, high in zip(self.base_lrs, self.max_lrs, strict=True)]

    def state_dict(self) -> StateDict:
        return super().state_dict() | {"_scale_fn_custom": state_of(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: StateDict) -> None:
        restore(self._scale_fn_custom, state_dict["_scale_fn_custom"])
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})


def _phase(end_step: float, start_lr: str, end_lr: str) -> StateDict:
    """A part of the cycle, by the keys of a group that hold its first and last values."""
    start_momentum, end_momentum = ("base_momentum" if lr == "max_lr" else "max_momentum" for lr in (start_lr, end_lr))
    return {
        "end_step": end_step,
        "start_lr": start_lr,
        "end_lr": end_lr,
        "start_momentum": start_momentum,
        "end_momentum": end_momentum,
    }


class OneCycleLR(_CycleLR):
    """Rises from `max_lr / div_factor` to `max_lr`, then falls to `final_div_factor` times less than at the start.

    With `three_phase`, it first falls back to the start as quickly as it rose.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.85,
        max_momentum: PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        if total_steps is None:
            total_steps = self._count("epochs", epochs) * self._count("steps_per_epoch", steps_per_epoch)
        self.total_steps = self._count("total_steps", total_steps)
        self._require(
            isinstance(pct_start, float) and 0 <= pct_start <= 1, "pct_start must be a float in [0, 1]", pct_start
        )
        self._require(anneal_strategy in EASINGS, "anneal_strategy must be 'cos' or 'linear'", anneal_strategy)
        rise = pct_start * total_steps - 1
        self._schedule_phases = [_phase(rise, "initial_lr", "max_lr")]
        if three_phase:
            self._schedule_phases.append(_phase(2 * rise, "max_lr", "initial_lr"))
        self._schedule_phases.append(_phase(total_steps - 1, self._schedule_phases[-1]["end_lr"], "min_lr"))
        self._anneal_func_type = anneal_strategy
        max_lrs = per_group("max_lr", max_lr, optimizer)
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self._prepare_momentum(optimizer, base_momentum, max_momentum, last_epoch)
        if last_epoch == -1:
            for group, peak in zip(optimizer.param_groups, max_lrs, strict=True):
                group.update(initial_lr=peak / div_factor, max_lr=peak, min_lr=peak / div_factor / final_div_factor)
        super().__init__(optimizer, last_epoch)

    def _count(self, name: str, value: int | None) -> int:
        if value is None:
            raise ValueError("OneCycleLR needs total_steps, or both epochs and steps_per_epoch")
        self._require(isinstance(value, int) and value > 0, f"{name} must be a positive integer", value)
        return value

    def get_lr(self) -> list[Rate]:
        step = self.last_epoch
        self._require(step <= self.total_steps, f"the schedule ends after {self.total_steps} steps", step)
        start = 0.0
        for phase in self._schedule_phases:
            if step <= phase["end_step"] or phase is self._schedule_phases[-1]:
                break
            start = phase["end_step"]
        length = phase["end_step"] - start
        share = EASINGS[self._anneal_func_type]((step - start) / length if length else 1.0)

        def blend(group: Group, option: str) -> float:
            return float(group[phase[f"start_{option}"]] * (1 - share) + group[phase[f"end_{option}"]] * share)

        if self.cycle_momentum:
            for group in self.optimizer.param_groups:
                self._set_momentum(group, blend(group, "momentum"))
        return [blend(group, "lr") for group in self.optimizer.param_groups]
