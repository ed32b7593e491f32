// A tensor's place in the graph.
#pragma once

#include "eagerly/autograd/accumulator.h"
#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

inline bool is_grad_enabled() { return (this_thread.modes & kUnrecordedModes) == 0; }

// What a tensor's autograd slot holds.
struct State final : Shared {
  ~State() override { State::prepare_to_wait(); }
  void visit_references(ReferenceVisitor& visitor) const override;

  Ref<Node> grad_fn;
  uint32_t slot = 0;
  // A base counts the in-place writes that changed its history. A view holds that count as of its own `grad_fn`.
  uint32_t epoch = 0;
  bool requires_grad = false;
  Tensor grad;
  Ref<Accumulator> accumulator;
  Ref<Shared> retainer;  // the hook that retain_grad added

 protected:
  void prepare_to_wait() noexcept override {
    if (accumulator) accumulator->disown();
  }
};

inline State* state_of(const Tensor& tensor) { return static_cast<State*>(tensor.impl()->autograd.get()); }

inline State& ensure_state(const Tensor& tensor) {
  if (!tensor.impl()->autograd) tensor.impl()->autograd = Ref<Shared>::adopt(new State);
  return *state_of(tensor);
}

// Whether a view takes its history from its base. Replacing the base's data ends that.
inline bool follows_base(const Tensor& tensor) {
  return tensor.base().defined() && !tensor.impl()->untracked_view && tensor.shares_storage(tensor.base());
}

inline bool requires_grad(const Tensor& tensor) {
  if (const State* state = state_of(tensor); state != nullptr && state->requires_grad) return true;
  if (!tensor.base().defined()) return false;
  const State* base = state_of(tensor.base());
  return base != nullptr && base->requires_grad && follows_base(tensor);
}

// The node that made the tensor, or null for a leaf. A view's is rebuilt if its base has changed since.
Node* grad_fn(const Tensor& tensor);
Edge edge_of(const Tensor& tensor);
// Makes a tensor output number `slot` of `node`.
void set_history(const Tensor& tensor, Node& node, uint32_t slot);

void set_requires_grad(const Tensor& tensor, bool required);
Tensor grad_of(const Tensor& tensor);
void set_grad(const Tensor& tensor, Tensor grad);
void retain_grad(const Tensor& tensor);
// The accumulator of any tensor, leaf or not.
Accumulator& accumulator_of(const Tensor& tensor);

// Forgets a tensor's history, in place.
void detach_in_place(const Tensor& tensor);
// For breaking a cycle of garbage.
void drop_references(const Tensor& tensor);

// `.data`: the same elements, without history, and with writes that the version checks do not see.
Tensor data_of(const Tensor& tensor);
void set_data(const Tensor& tensor, const Tensor& data);

}  // namespace eagerly::autograd
