"""Making an optimizer update only this rank's pieces.

Outside `step` it keeps the model's own parameters, so whatever holds it or its groups goes on working. Its state for
each is that of the piece.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import eagerly
from eagerly import Tensor
from eagerly.optim._multi_tensor import MultiTensorOptimizer
from eagerly.optim.optimizer import Optimizer
from eagerly.zero._vector import vector_of

if TYPE_CHECKING:
    from eagerly.zero._sharding import Sharding
    from eagerly.zero._unit import Unit


def check_optimizer(optimizer: Optimizer, owned: set[Tensor]) -> None:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"shard: expected an optimizer, got {type(optimizer).__name__}")
    kind = type(optimizer)
    is_ours = isinstance(optimizer, MultiTensorOptimizer) and inspect.unwrap(kind.step) is inspect.unwrap(MultiTensorOptimizer.step)
    if not getattr(optimizer, "is_elementwise", is_ours):
        raise ValueError(
            f"shard: {kind.__name__} is not known to update each element on its own, so it cannot work on shards. "
            "If it does, give its class `is_elementwise = True`"
        )
    if "step" in vars(optimizer) and isinstance(getattr(optimizer.step, "__self__", None), ShardedSteps):
        raise ValueError(f"shard: this {kind.__name__} is already sharded")
    for param in _parameters(optimizer):
        if param not in owned:
            raise ValueError(f"shard: {kind.__name__} has a parameter of shape {tuple(param.shape)} that is not the model's")


def _parameters(optimizer: Optimizer) -> list[Tensor]:
    return [param for group in optimizer.param_groups for param in group["params"]]


class ShardedSteps:
    """Takes over an optimizer's `step`, `state_dict` and `load_state_dict`."""

    def __init__(self, optimizer: Optimizer, sharding: Sharding) -> None:
        self.optimizer, self._sharding = optimizer, sharding
        self._step, self._state_dict, self._load = optimizer.step, optimizer.state_dict, optimizer.load_state_dict
        vars(optimizer).update(step=self.step, state_dict=self.state_dict, load_state_dict=self.load_state_dict)
        for param in _parameters(optimizer):
            if param in optimizer.state:
                optimizer.state[param] = self._cut(param, optimizer.state[param])

    def _place_of(self, param: Tensor) -> tuple[Unit, int]:
        if param not in self._sharding.places:
            raise ValueError(f"the optimizer has a parameter of shape {tuple(param.shape)} that is not the sharded model's")
        return self._sharding.places[param]

    def _is_per_element(self, key: str, value: object, shape: tuple[int, ...]) -> bool:
        is_count = key == "step" or key in getattr(self.optimizer, "_state_scalars", ())
        return isinstance(value, Tensor) and value.shape == shape and not is_count

    def _cut(self, param: Tensor, state: dict[str, Any]) -> dict[str, Any]:
        """The state of a whole parameter as that of its piece."""
        unit, index = self._place_of(param)
        cut = dict(state)
        for key, value in state.items():
            if self._is_per_element(key, value, param.shape):
                dtype = unit.master_dtype if value.is_floating_point() else None
                cut[key] = unit.layout.piece_of(value, index).to(unit.master_device, dtype, copy=True)
            elif isinstance(value, Tensor) and value.ndim > 0:
                raise ValueError(f"the state {key!r} of {unit.names[index]!r} has the shape {tuple(value.shape)}, and not the parameter's, {tuple(param.shape)}")
        return cut

    @contextmanager
    def on_pieces(self) -> Iterator[dict[Tensor, Tensor]]:
        """Within it, the optimizer holds the pieces. It gives the piece of each parameter."""
        optimizer = self.optimizer
        places = {param: self._place_of(param) for param in _parameters(optimizer)}
        with eagerly.no_grad():
            of_unit = {unit: unit.pieces() for unit in dict.fromkeys(unit for unit, _ in places.values())}
        pieces = {param: of_unit[unit][index] for param, (unit, index) in places.items()}
        _exchange(optimizer, pieces)
        try:
            yield pieces
        finally:
            _exchange(optimizer, {piece: param for param, piece in pieces.items()})
            for piece in pieces.values():
                piece.grad = None

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with eagerly.enable_grad():
                loss = closure()
        with eagerly.no_grad():
            self._sharding.reducer.reduce_leftovers()
            self._sharding.settle()
            changed: dict[Unit, None] = {}
            with self.on_pieces() as pieces:
                for param, piece in pieces.items():
                    if param.grad is None:
                        continue
                    unit, index = self._place_of(param)
                    if (own := unit.gradient_piece(index)) is None:
                        # A copy, if need be, since nothing may be gathered while the parts change.
                        own = unit.layout.piece_of(param.grad, index)
                        own = own if vector_of(own) is None else own.clone()
                    piece.grad = own.to(piece.device, piece.dtype)
                    changed[unit] = None
                self._step()
            self._sharding.publish(list(changed))
        return loss

    def state_dict(self) -> dict[str, Any]:
        """The state that an unsharded optimizer would have. Every rank must call this."""
        saved = self._state_dict()
        for number, param in enumerate(_parameters(self.optimizer)):
            unit, index = self._place_of(param)
            first, last = unit.layout.ranges[index]
            state = saved["state"].get(number, {})
            for key, value in state.items():
                if self._is_per_element(key, value, (last - first,)):
                    state[key] = unit.assembled(value, index, f"the optimizer's {key} for")
        return saved

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        numbers = [number for group in state_dict["param_groups"] for number in group["params"]]
        params = dict(zip(numbers, _parameters(self.optimizer), strict=False))  # the load compares the counts
        states = {key: self._cut(params[key], state) if key in params else state for key, state in state_dict["state"].items()}
        self.load_pieces({**state_dict, "state": states})

    def state_of_pieces(self) -> dict[str, Any]:
        """A state dict of this rank's pieces."""
        return self._state_dict()

    def load_pieces(self, state_dict: Mapping[str, Any]) -> None:
        with self.on_pieces():
            self._load(state_dict)


def _exchange(optimizer: Optimizer, replacements: dict[Tensor, Tensor]) -> None:
    for group in optimizer.param_groups:
        group["params"][:] = [replacements[param] for param in group["params"]]
    states = {replacements.get(key, key): state for key, state in optimizer.state.items()}
    optimizer.state.clear()
    optimizer.state.update(states)
