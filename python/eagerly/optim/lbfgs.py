"""Limited-memory BFGS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import eagerly
from eagerly import Tensor
from eagerly.optim._line_search import Trial, WolfeSearch
from eagerly.optim._multi_tensor import State
from eagerly.optim.optimizer import Group, Optimizer, ParamsT


def _largest(vector: Tensor) -> float:
    return float(vector.abs().max())


def _remember(state: State, grad: Tensor, history_size: int) -> None:
    """Adds the last move and the change in gradient that it made, if they show a positive curvature."""
    move, change = state["d"] * state["t"], grad - state["prev_flat_grad"]
    curvature = change.dot(move).item()
    if curvature > 1e-10:
        for name, newest in ("old_stps", move), ("old_dirs", change), ("ro", 1 / curvature):
            state[name].append(newest)
            del state[name][:-history_size]
        state["H_diag"] = curvature / change.dot(change).item()


def _direction(state: State, grad: Tensor) -> Tensor:
    """Minus the gradient times the estimate of the inverse Hessian, by the two-loop recursion."""
    history = list(zip(state["old_stps"], state["old_dirs"], state["ro"], strict=True))
    direction = grad.neg()
    weights = []
    for move, change, inverse_curvature in reversed(history):
        weights.append(move.dot(direction).item() * inverse_curvature)
        direction.sub_(change, alpha=weights[-1])
    direction.mul_(state["H_diag"])
    for move, change, inverse_curvature in history:
        direction.add_(move, alpha=weights.pop() - change.dot(direction).item() * inverse_curvature)
    return direction


class _Objective:
    """The closure as a function of one vector, to be minimised."""

    def __init__(self, closure: Callable[[], Any], group: Group, state: State) -> None:
        self._closure = closure
        self._params: list[Tensor] = group["params"]
        self._maximize = group["maximize"]
        self._state = state
        self.evaluations = 0

    def evaluate(self) -> tuple[Any, float, Tensor]:
        """What the closure returns, the loss, and its gradient."""
        with eagerly.enable_grad():
            result = self._closure()
        if result is None:
            raise TypeError("LBFGS: the closure must return the loss, got None")
        self.evaluations += 1
        self._state["func_evals"] += 1
        grad = eagerly.cat([p.new_zeros(p.numel()) if p.grad is None else p.grad.reshape(-1) for p in self._params])
        return (result, -float(result), grad.neg_()) if self._maximize else (result, float(result), grad)

    def move(self, direction: Tensor, length: float) -> None:
        pieces = direction.split([param.numel() for param in self._params])
        shaped = [piece.view_as(param) for piece, param in zip(pieces, self._params, strict=True)]
        eagerly._foreach_add_(self._params, shaped, length)

    def search(self, direction: Tensor, start: Trial, length: float, max_eval: int) -> Trial:
        """Finds how far to move, and leaves the parameters where they were."""
        origin = eagerly._foreach_clone(self._params)

        def try_out(length: float) -> Trial:
            self.move(direction, length)
            try:
                _, loss, grad = self.evaluate()
            finally:
                eagerly._foreach_copy_(self._params, origin)
            return Trial(length, loss, grad.dot(direction).item(), grad)

        return WolfeSearch(try_out, start, _largest(direction), max_eval - self.evaluations).run(length)


class LBFGS(Optimizer):
    """A quasi-Newton method over one group of parameters on one device. A step makes up to `max_iter` moves."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        *,
        maximize: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
            "maximize": maximize,
        }
        super().__init__(params, defaults)

    def _check_options(self, options: Group) -> None:
        self._require_non_negative(options, "lr", "max_iter")
        if options["history_size"] < 1:
            raise ValueError(f"LBFGS: history_size must be at least 1, got {options['history_size']}")
        if options["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(
                f"LBFGS: line_search_fn must be None or 'strong_wolfe', got {options['line_search_fn']!r}"
            )

    def add_param_group(self, param_group: Group) -> None:
        if self.param_groups:
            raise ValueError("LBFGS takes only one parameter group")
        super().add_param_group(param_group)

    def _loaded_state(self, param: Tensor, saved: State) -> State:
        # The vectors span all parameters, so their dtype is the widest.
        like = eagerly.cat([other.detach().new_empty(0) for other in self.param_groups[0]["params"]])
        state: State = super()._loaded_state(like, {name: value for name, value in saved.items() if name != "al"})
        # PyTorch keeps these numbers in tensors, and "al" is its scratch space.
        state |= {name: float(saved[name]) for name in ("t", "H_diag") if saved.get(name) is not None}
        return state | ({"ro": [float(value) for value in saved["ro"]]} if saved.get("ro") else {})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """`closure` clears the gradients, computes them again and returns the loss. Its first result is returned."""
        if closure is None:
            raise TypeError("LBFGS.step needs a closure that computes the loss and its gradients")
        (group,) = self.param_groups
        state = self.state[group["params"][0]]
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        objective = _Objective(closure, group, state)
        with eagerly.no_grad():
            result, loss, grad = objective.evaluate()
            if not _largest(grad) <= group["tolerance_grad"]:
                self._descend(objective, loss, grad, group, state)
        return result

    def _descend(self, objective: _Objective, loss: float, grad: Tensor, group: Group, state: State) -> None:
        tolerance = group["tolerance_change"]
        for moves_left in reversed(range(int(group["max_iter"]))):
            length = float(group["lr"])
            if state["n_iter"] == 0:
                state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1.0)
                length /= max(1.0, grad.abs().sum().item())
            else:
                _remember(state, grad, group["history_size"])
            direction = _direction(state, grad)
            state.update(n_iter=state["n_iter"] + 1, d=direction, t=length, prev_flat_grad=grad, prev_loss=loss)
            slope = grad.dot(direction).item()
            if slope > -tolerance:
                return
            if group["line_search_fn"] is not None:
                length, loss, _, grad = objective.search(
                    direction, Trial(0.0, loss, slope, grad), length, group["max_eval"]
                )
                state["t"] = length
            objective.move(direction, length)
            if not moves_left:
                return
            if group["line_search_fn"] is None:
                _, loss, grad = objective.evaluate()
            if (
                objective.evaluations >= group["max_eval"]
                or _largest(grad) <= group["tolerance_grad"]
                or _largest(direction) * length <= tolerance
                or abs(loss - state["prev_loss"]) < tolerance
            ):
                return
