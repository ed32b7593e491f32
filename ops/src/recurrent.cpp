#include "eagerly/ops/families/recurrent.h"

#include "checks.h"
#include "eagerly/ops/families/activation.h"
#include "eagerly/ops/families/matmul.h"

namespace eagerly::ops {
namespace {

void check_lstm(const char* op, const Tensor& gates, const Tensor& weight, TensorList states, TensorList sequences) {
  require_rank(op, gates, 3);
  require_rank(op, weight, 2);
  const int64_t size = weight.size(1);
  require(gates.size(0) > 0 && weight.size(0) == 4 * size && gates.size(2) == 4 * size,
          "{}: expected at least one step of 4 * size gates and a weight of (4 * size, size), got {} and {}", op,
          gates.shape(), weight.shape());
  same_dtype(op, gates, weight);
  const Shape whole{gates.size(0), gates.size(1), size};
  for (const auto& [tensors, shape] :
       {std::pair{states, IntList(IntList(whole).last(2))}, {sequences, IntList(whole)}}) {
    for (const Tensor& tensor : tensors) {
      require(same_shape(tensor.shape(), shape), "{}: expected states of the shape {}, got {}", op, shape,
              tensor.shape());
      same_dtype(op, gates, tensor);
    }
  }
}

struct Gates {
  Tensor admit;
  Tensor keep;
  Tensor candidate;
  Tensor emit;
};

Gates activated_gates(const Tensor& gates) {
  const int64_t size = gates.size(1) / 4;
  const auto part = [&](int64_t index) { return narrow(gates, 1, index * size, size); };
  return {sigmoid(part(0)), sigmoid(part(1)), tanh(part(2)), sigmoid(part(3))};
}

// The state before each step, from those after.
Tensor states_before(const Tensor& first, const Tensor& after, bool reverse) {
  const Tensor others = narrow(after, 0, reverse ? 1 : 0, after.size(0) - 1);
  return reverse ? cat({others, unsqueeze(first, 0)}) : cat({unsqueeze(first, 0), others});
}

}  // namespace

std::array<TensorSpec, 2> lstm_shape(const Tensor& gates, const Tensor& hidden, const Tensor& cell,
                                     const Tensor& weight, bool) {
  check_lstm("_lstm", gates, weight, {hidden, cell}, {});
  const TensorSpec states{{gates.size(0), gates.size(1), weight.size(1)}, gates.dtype()};
  return {states, states};
}

std::array<Tensor, 2> lstm_composite(const Tensor& gates, const Tensor& hidden, const Tensor& cell,
                                     const Tensor& weight, bool reverse) {
  const std::vector<Tensor> inputs = unbind(gates);
  std::vector<Tensor> hiddens(inputs.size());
  std::vector<Tensor> cells(inputs.size());
  Tensor h = hidden;
  Tensor c = cell;
  for (size_t done = 0; done < inputs.size(); ++done) {
    const size_t step = reverse ? inputs.size() - 1 - done : done;
    const Gates now = activated_gates(inputs[step] + linear(h, weight));
    cells[step] = c = now.keep * c + now.admit * now.candidate;
    hiddens[step] = h = now.emit * tanh(c);
  }
  return {stack(hiddens), stack(cells)};
}

std::array<Tensor, 4> lstm_gradients_composite(const Tensor& of_hiddens, const Tensor& of_cells, const Tensor& gates,
                                               const Tensor& hidden, const Tensor& cell, const Tensor& weight,
                                               bool reverse, const Tensor& hiddens, const Tensor& cells) {
  check_lstm("_lstm_gradients", gates, weight, {hidden, cell}, {of_hiddens, of_cells, hiddens, cells});
  const Tensor earlier = states_before(hidden, hiddens, reverse);
  const auto [of_gates, of_hidden, of_cell] =
      _lstm_backward(gates + linear(earlier, weight), cell, weight, cells, of_hiddens, of_cells, reverse);
  return {of_gates, of_hidden, of_cell, _linear_weight_backward(of_gates, earlier)};
}

std::array<TensorSpec, 3> lstm_backward_shape(const Tensor& gates, const Tensor& cell, const Tensor& weight,
                                              const Tensor& cells, const Tensor& of_hiddens, const Tensor& of_cells,
                                              bool) {
  check_lstm("_lstm_backward", gates, weight, {cell}, {cells, of_hiddens, of_cells});
  const TensorSpec state{Shape(cell.shape()), gates.dtype()};
  return {TensorSpec{Shape(gates.shape()), gates.dtype()}, state, state};
}

std::array<Tensor, 3> lstm_backward_composite(const Tensor& gates, const Tensor& cell, const Tensor& weight,
                                              const Tensor& cells, const Tensor& of_hiddens, const Tensor& of_cells,
                                              bool reverse) {
  const std::vector<Tensor> inputs = unbind(gates);
  const std::vector<Tensor> before = unbind(states_before(cell, cells, reverse));
  const std::vector<Tensor> squashed = unbind(tanh(cells));
  const std::vector<Tensor> of_each_hidden = unbind(of_hiddens);
  const std::vector<Tensor> of_each_cell = unbind(of_cells);
  std::vector<Tensor> of_gates(inputs.size());
  Tensor of_h = zeros_like(cell);
  Tensor of_c = of_h;
  for (size_t done = 0; done < inputs.size(); ++done) {
    const size_t step = reverse ? done : inputs.size() - 1 - done;
    const auto [admit, keep, candidate, emit] = activated_gates(inputs[step]);
    of_h = of_h + of_each_hidden[step];
    of_c = of_c + of_each_cell[step] + of_h * emit * sub(1, square(squashed[step]));
    of_gates[step] = cat({of_c * candidate * admit * sub(1, admit), of_c * before[step] * keep * sub(1, keep),
                          of_c * admit * sub(1, square(candidate)), of_h * squashed[step] * emit * sub(1, emit)},
                         1);
    of_c = of_c * keep;
    of_h = mm(of_gates[step], weight);
  }
  return {stack(of_gates), of_h, of_c};
}

}  // namespace eagerly::ops
