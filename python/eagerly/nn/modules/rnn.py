"""Recurrent layers over whole sequences."""

from __future__ import annotations

import warnings
from numbers import Real

import eagerly
from eagerly.nn import functional as F
from eagerly.nn.modules._layers import empty_parameter, fill_uniformly, joined, settings, wrong_rank
from eagerly.nn.modules._recurrence import run_packed, run_padded
from eagerly.nn.modules._rnn_cells import GRUCell, LSTMCell, RNNCell, RNNCellBase, state_pair
from eagerly.nn.modules.module import Module
from eagerly.nn.utils.rnn import PackedSequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]


_GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


class RNNBase(Module):
    """Returns the last layer's output at every step, and each layer's last state.

    The input is `(length, batch, input_size)`, or batch first, or one sequence, or a `PackedSequence`. A state is
    `(layers * directions, batch, size)`. The parameters start uniform within `1 / sqrt(hidden_size)` of zero.
    """

    mode: str
    input_size: int
    hidden_size: int
    num_layers: int
    batch_first: bool
    dropout: float
    bidirectional: bool
    proj_size: int

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        if isinstance(dropout, bool) or not isinstance(dropout, Real) or not 0 <= float(dropout) <= 1:
            raise ValueError(f"{type(self).__name__}: dropout must be a number between 0 and 1, got {dropout!r}")
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = float(dropout)
        self.bidirectional = bidirectional
        self.proj_size = proj_size
        self._check_settings()
        rows, outputs = _GATES[mode] * hidden_size, proj_size or hidden_size
        directions = ("", "_reverse") if bidirectional else ("",)
        # For each layer and direction, the attribute that holds each kind of weight.
        self._weight_names: list[dict[str, str]] = []
        for layer in range(num_layers):
            inputs = outputs * len(directions) if layer else input_size
            shapes: dict[str, Sequence[int]] = {"weight_ih": (rows, inputs), "weight_hh": (rows, outputs)}
            if bias:
                shapes.update(bias_ih=(rows,), bias_hh=(rows,))
            if proj_size:
                shapes.update(weight_hr=(proj_size, hidden_size))
            for direction in directions:
                self._weight_names.append({kind: f"{kind}_l{layer}{direction}" for kind in shapes})
                for kind, name in self._weight_names[-1].items():
                    self.register_parameter(name, empty_parameter(shapes[kind], device, dtype))
        self.reset_parameters()

    def _check_settings(self) -> None:
        layer = type(self).__name__
        if self.mode not in _GATES:
            raise ValueError(f"{layer}: mode must be one of {', '.join(_GATES)}; got {self.mode!r}")
        for name, kind in (("input_size", int), ("hidden_size", int), ("bias", bool), ("batch_first", bool)):
            if not isinstance(getattr(self, name), kind):
                raise TypeError(f"{layer}: {name} must be of type {kind.__name__}, got {getattr(self, name)!r}")
        for name in ("input_size", "hidden_size", "num_layers"):
            if getattr(self, name) <= 0:
                raise ValueError(f"{layer}: {name} must be positive, got {getattr(self, name)}")
        if self.proj_size and self.mode != "LSTM":
            raise ValueError(f"{layer}: only an LSTM takes proj_size")
        if not 0 <= self.proj_size < self.hidden_size:
            raise ValueError(f"{layer}: proj_size must be from 0 to {self.hidden_size - 1}, got {self.proj_size}")
        if self.dropout and self.num_layers == 1:
            warnings.warn(f"{layer}: dropout acts between layers, so it does nothing with num_layers=1", stacklevel=4)

    def reset_parameters(self) -> None:
        fill_uniformly(self.hidden_size, *self.parameters())

    def flatten_parameters(self) -> None:
        """Does nothing: no kernel needs the parameters in one block."""

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each layer and direction."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    @property
    def _all_weights(self) -> list[list[str]]:
        return [list(names.values()) for names in self._weight_names]

    @property
    def _flat_weights_names(self) -> list[str]:
        return [name for names in self._all_weights for name in names]

    def _check_input(self, data: Tensor, is_packed: bool) -> None:
        layer = type(self).__name__
        if is_packed and data.ndim != 2:
            raise RuntimeError(f"{layer}: packed data must be 2D, got the shape {tuple(data.shape)}")
        if data.ndim not in (2, 3):
            raise wrong_rank(self, data, (2, 3))
        dtype = self.weight_ih_l0.dtype
        if data.dtype is not dtype and not eagerly.is_autocast_enabled(data.device.type):
            raise ValueError(f"{layer}: the input is {data.dtype}, but the weights are {dtype}; convert one with .to()")
        if data.size(-1) != self.input_size:
            raise RuntimeError(
                f"{layer}: input_size is {self.input_size}, but the input has the shape {tuple(data.shape)}"
            )
        if not data.size(-2 if self.batch_first else 0):
            raise RuntimeError(f"{layer}: a sequence cannot be empty, got the shape {tuple(data.shape)}")

    def _initial_state(self, hx: Any, data: Tensor, batch: tuple[int, ...]) -> Sequence[Tensor]:
        is_lstm = self.mode == "LSTM"
        sizes = (self.proj_size or self.hidden_size, self.hidden_size) if is_lstm else (self.hidden_size,)
        shapes = [(len(self._weight_names), *batch, size) for size in sizes]
        if hx is None:
            return [data.new_zeros(shape) for shape in shapes]
        state = state_pair(self, hx) if is_lstm else (hx,)
        for part, shape in zip(state, shapes, strict=True):
            if part.shape != shape:
                raise RuntimeError(
                    f"{type(self).__name__}: expected a state of the shape {shape}, got {tuple(part.shape)}"
                )
        return state

    def _run(self, run: Any, data: Tensor, state: Sequence[Tensor], layout: object) -> tuple[Tensor, list[Tensor]]:
        """Passes the data through every layer. `run` does one direction, and `layout` is its last argument."""
        starts = zip(self._weight_names, *[part.unbind() for part in state], strict=True)
        ends = []
        for layer in range(self.num_layers):
            if layer and self.dropout and self.training:
                data = F.dropout(data, self.dropout)
            outputs = []
            for reverse in (False, True) if self.bidirectional else (False,):
                names, *start = next(starts)
                # Read at each call, since a weight may be computed, as by `weight_norm`.
                weights = {kind: getattr(self, name) for kind, name in names.items()}
                output, end = run(self.mode, data, start, weights, reverse, layout)
                outputs.append(output)
                ends.append(end)
            data = eagerly.cat(outputs, -1) if self.bidirectional else output
        return data, [eagerly.stack(parts) for parts in zip(*ends, strict=True)]

    def _run_packed(self, input: PackedSequence, hx: Any) -> tuple[PackedSequence, list[Tensor]]:
        batch_sizes = input.batch_sizes.tolist()
        self._check_input(input.data, is_packed=True)
        state = self._initial_state(hx, input.data, (batch_sizes[0],))
        if input.sorted_indices is not None:
            state = [part.index_select(1, input.sorted_indices) for part in state]
        data, last = self._run(run_packed, input.data, state, batch_sizes)
        if input.unsorted_indices is not None:
            last = [part.index_select(1, input.unsorted_indices) for part in last]
        return PackedSequence(data, *input[1:]), last

    def _run_padded(self, input: Tensor, hx: Any) -> tuple[Tensor, list[Tensor]]:
        self._check_input(input, is_packed=False)
        if input.ndim == 3:
            time = int(self.batch_first)
            return self._run(run_padded, input, self._initial_state(hx, input, (input.size(1 - time),)), time)
        state = [part.unsqueeze(1) for part in self._initial_state(hx, input, ())]
        output, last = self._run(run_padded, input.unsqueeze(1), state, 0)
        return output.squeeze(1), [part.squeeze(1) for part in last]

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        output, last = self._run_packed(input, hx) if isinstance(input, PackedSequence) else self._run_padded(input, hx)
        return output, tuple(last) if self.mode == "LSTM" else last[0]

    def extra_repr(self) -> str:
        changed = settings(
            self, proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )
        return joined(self.input_size, self.hidden_size, changed)


class RNN(RNNBase):
    """The plain recurrence, through "tanh" or "relu". The other arguments are those of `RNNBase`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(f"RNN: nonlinearity must be 'tanh' or 'relu', got {nonlinearity!r}")
        super().__init__(f"RNN_{nonlinearity.upper()}", input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    """Long short-term memory, whose state is the pair `(h, c)`. It takes the arguments of `RNNBase` after `mode`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)


class GRU(RNNBase):
    """Gated recurrent units. It takes the arguments of `RNNBase` after `mode`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", *args, **kwargs)
