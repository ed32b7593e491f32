- op: _lstm
  args: (Tensor gates, Tensor hidden, Tensor cell, Tensor weight, bool reverse)
  returns: (Tensor hiddens, Tensor cells)
  doc: >-
    An LSTM layer's states after each step. `gates`, of the shape `(steps, batch, 4 * size)`, is the input's part of the
    input, forget, candidate and output gates, to which each step adds `hidden @ weight.T`. The first states have the
    shape `(batch, size)`. With `reverse`, the last step runs first.
  shape: lstm_shape
  composite: lstm_composite
  dtypes: [float]
  autocast: lower
  backward:
    gates, hidden, cell, weight: _lstm_gradients(grad, grad_cells, gates, hidden, cell, weight, reverse, hiddens, cells)
  numpy: lstm(gates, hidden, cell, weight, reverse)
  samples:
    - T(3, 2, 8), T(2, 2), T(2, 2), T(8, 2), False
    - T(2, 1, 12), T(1, 3), T(1, 3), T(12, 3), True
    - T(1, 0, 4), T(0, 1), T(0, 1), T(4, 1), False

- op: _lstm_gradients
  args: >-
    (Tensor of_hiddens, Tensor of_cells, Tensor gates, Tensor hidden, Tensor cell, Tensor weight, bool reverse,
    Tensor hiddens, Tensor cells)
  returns: (Tensor of_gates, Tensor of_hidden, Tensor of_cell, Tensor of_weight)
  doc: The gradients of `_lstm`. The whole gates are computed again by one product, so that forward need not keep them.
  composite: lstm_gradients_composite
  widen: true
  dtypes: [float]

- op: _lstm_backward
  args: (Tensor gates, Tensor cell, Tensor weight, Tensor cells, Tensor of_hiddens, Tensor of_cells, bool reverse)
  returns: (Tensor of_gates, Tensor of_hidden, Tensor of_cell)
  doc: The part of the gradients of `_lstm` that goes step by step. Here `gates` includes the hidden states' part.
  shape: lstm_backward_shape
  composite: lstm_backward_composite
  dtypes: [float]
