"""One step of a recurrent network."""

from __future__ import annotations

from eagerly._C_ops import addcmul, lerp
from eagerly.nn.functional import linear
from eagerly.nn.modules._layers import empty_parameter, fill_uniformly, joined, settings, wrong_rank
from eagerly.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from eagerly import Tensor
    from eagerly.nn.modules._layers import Device, DType
    from eagerly.nn.parameter import Parameter

__all__ = ["GRUCell", "LSTMCell", "RNNCell", "RNNCellBase"]


def state_pair(layer: Module, hx: Any) -> Sequence[Tensor]:
    if not isinstance(hx, (tuple, list)):
        raise TypeError(f"{type(layer).__name__}: hx must be the pair (h, c), got a {type(hx).__name__}")
    if len(hx) != 2:
        raise RuntimeError(f"{type(layer).__name__}: hx must be the pair (h, c), got {len(hx)} items")
    return hx


def lstm_update(gates: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The next hidden and cell states."""
    admit, keep, candidate, emit = gates.chunk(4, -1)
    c = addcmul(keep.sigmoid() * c, admit.sigmoid(), candidate.tanh())
    return emit.sigmoid() * c.tanh(), c


def gru_update(gates: Tensor, from_input: Tensor, from_hidden: Tensor, h: Tensor) -> Tensor:
    """The next hidden state, from the two gates before their sigmoid and the two parts of the candidate."""
    reset, keep = gates.sigmoid().chunk(2, -1)
    candidate = addcmul(from_input, reset, from_hidden).tanh()
    if candidate.dtype is not h.dtype:  # under autocast
        candidate, keep = candidate.to(h.dtype), keep.to(h.dtype)
    return lerp(candidate, h, keep)


class RNNCellBase(Module):
    """The parameters stack `num_chunks` gates, and start uniform within `1 / sqrt(hidden_size)` of zero."""

    bias_ih: Parameter | None
    bias_hh: Parameter | None

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool, num_chunks: int, device: Device = None, dtype: DType = None
    ) -> None:
        super().__init__()
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        rows = num_chunks * hidden_size
        self.weight_ih = empty_parameter((rows, input_size), device, dtype)
        self.weight_hh = empty_parameter((rows, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, empty_parameter(rows, device, dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        fill_uniformly(self.hidden_size, *self.parameters())

    def _state(self, input: Tensor, given: Tensor | None) -> Tensor:
        """Zeros by default. The ops would broadcast a state of the wrong shape, so it is checked here."""
        rank = input.ndim
        if rank not in (1, 2):
            raise wrong_rank(self, input, (1, 2))
        expected = (input.size(0), self.hidden_size) if rank == 2 else (self.hidden_size,)
        if given is None:
            return input.new_zeros(expected)
        if given.shape == expected:
            return given
        if given.ndim not in (1, 2):
            raise wrong_rank(self, given, (1, 2), "hidden state")
        raise RuntimeError(f"{type(self).__name__}: the state must have the shape {expected}, got {tuple(given.shape)}")

    def extra_repr(self) -> str:
        return joined(self.input_size, self.hidden_size, settings(self, bias=True))


class RNNCell(RNNCellBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        h = self._state(input, hx)
        total = linear(input, self.weight_ih, self.bias_ih) + linear(h, self.weight_hh, self.bias_hh)
        if self.nonlinearity == "tanh":
            return total.tanh()
        if self.nonlinearity == "relu":
            return total.relu()
        raise RuntimeError(f"RNNCell: nonlinearity must be 'tanh' or 'relu', got {self.nonlinearity!r}")

    def extra_repr(self) -> str:
        return joined(super().extra_repr(), settings(self, nonlinearity="tanh"))


class LSTMCell(RNNCellBase):
    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Device = None, dtype: DType = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(self, input: Tensor, hx: Sequence[Tensor] | None = None) -> tuple[Tensor, Tensor]:
        given_h, given_c = (None, None) if hx is None else state_pair(self, hx)
        h, c = self._state(input, given_h), self._state(input, given_c)
        return lstm_update(linear(input, self.weight_ih, self.bias_ih) + linear(h, self.weight_hh, self.bias_hh), c)


class GRUCell(RNNCellBase):
    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Device = None, dtype: DType = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        h = self._state(input, hx)
        parts = 2 * self.hidden_size, self.hidden_size
        input_gates, from_input = linear(input, self.weight_ih, self.bias_ih).split_with_sizes(parts, -1)
        hidden_gates, from_hidden = linear(h, self.weight_hh, self.bias_hh).split_with_sizes(parts, -1)
        return gru_update(input_gates + hidden_gates, from_input, from_hidden, h)
