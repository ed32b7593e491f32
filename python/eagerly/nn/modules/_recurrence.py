"""Running one direction of one recurrent layer over a sequence.

The input of every step is projected in one product, and then cut into steps by one op: indexing it at each step would
make the backward pass quadratic in the length.
"""

from __future__ import annotations

from eagerly import Tensor
from eagerly._C_ops import _lstm, addmm, cat, stack
from eagerly.nn.functional import linear
from eagerly.nn.modules._rnn_cells import gru_update, lstm_update

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeAlias

    # The hidden state, which is also the output, and for an LSTM the cell state.
    State: TypeAlias = Sequence[Tensor]
    Step: TypeAlias = Callable[[Any, State], State]
    # By their names without the layer's number, such as "weight_ih".
    Weights: TypeAlias = dict[str, Tensor]
    Cut: TypeAlias = Callable[[Tensor], Sequence[Tensor]]


def _projected(input: Tensor, weights: Weights) -> Tensor:
    bias = weights["bias_ih"] + weights["bias_hh"] if "bias_ih" in weights else None
    return linear(input, weights["weight_ih"], bias)


def _plain_steps(
    input: Tensor, weights: Weights, cut: Cut, activation: Callable[[Tensor], Tensor]
) -> tuple[Step, Sequence[Any]]:
    recurrent = weights["weight_hh"].t()

    def step(x: Tensor, state: State) -> State:
        return (activation(addmm(x, state[0], recurrent)),)

    return step, cut(_projected(input, weights))


def _lstm_steps(input: Tensor, weights: Weights, cut: Cut) -> tuple[Step, Sequence[Any]]:
    recurrent, narrowing = weights["weight_hh"].t(), weights.get("weight_hr")

    def step(x: Tensor, state: State) -> State:
        h, c = lstm_update(addmm(x, state[0], recurrent), state[1])
        return h if narrowing is None else linear(h, narrowing), c

    return step, cut(_projected(input, weights))


def _gru_steps(input: Tensor, weights: Weights, cut: Cut) -> tuple[Step, Sequence[Any]]:
    size = weights["weight_hh"].size(1)
    parts = 2 * size, size
    gate_weight, candidate_weight = weights["weight_hh"].split(parts)
    recurrent = gate_weight.t()
    gates, from_input = linear(input, weights["weight_ih"], weights.get("bias_ih")).split(parts, -1)
    candidate_bias = None
    if "bias_hh" in weights:
        gate_bias, candidate_bias = weights["bias_hh"].split(parts)
        gates = gates + gate_bias

    def step(x: tuple[Tensor, Tensor], state: State) -> State:
        h = state[0]
        return (gru_update(addmm(x[0], h, recurrent), x[1], linear(h, candidate_weight, candidate_bias), h),)

    return step, list(zip(cut(gates), cut(from_input), strict=True))


def _steps(mode: str, input: Tensor, weights: Weights, cut: Cut) -> tuple[Step, Sequence[Any]]:
    """The function that takes one step, and what it gets from the input at each."""
    if mode == "LSTM":
        return _lstm_steps(input, weights, cut)
    if mode == "GRU":
        return _gru_steps(input, weights, cut)
    return _plain_steps(input, weights, cut, Tensor.tanh if mode == "RNN_TANH" else Tensor.relu)


def run_padded(
    mode: str, input: Tensor, state: State, weights: Weights, reverse: bool, time: int
) -> tuple[Tensor, State]:
    """The outputs and the last state, for a batch whose steps lie along the dimension `time`."""
    if mode == "LSTM" and "weight_hr" not in weights:
        gates = _projected(input.transpose(0, time), weights)
        hiddens, cells = _lstm(gates, state[0], state[1], weights["weight_hh"], reverse)
        last = 0 if reverse else -1
        return hiddens.transpose(0, time), (hiddens[last], cells[last])
    step, inputs = _steps(mode, input, weights, lambda sequence: sequence.unbind(time))
    outputs = []
    for x in reversed(inputs) if reverse else inputs:
        state = step(x, state)
        outputs.append(state[0])
    return stack(outputs[::-1] if reverse else outputs, time), state


def run_packed(
    mode: str, input: Tensor, initial: State, weights: Weights, reverse: bool, batch_sizes: list[int]
) -> tuple[Tensor, State]:
    """The same for the data of a `PackedSequence`, whose batch shrinks with time, and so grows in reverse."""
    step, inputs = _steps(mode, input, weights, lambda sequence: sequence.split(batch_sizes))
    timeline = list(zip(inputs, batch_sizes, strict=True))
    active = batch_sizes[-1 if reverse else 0]
    state: State = [part[:active] for part in initial]
    outputs, finished = [], []
    for x, size in reversed(timeline) if reverse else timeline:
        if size < active:
            finished.append([part[size:] for part in state])
            state = [part[:size] for part in state]
        elif size > active:
            state = [cat([part, start[active:size]]) for part, start in zip(state, initial, strict=True)]
        active = size
        state = step(x, state)
        outputs.append(state[0])
    return cat(outputs[::-1] if reverse else outputs), [
        cat(parts) for parts in zip(state, *finished[::-1], strict=True)
    ]
