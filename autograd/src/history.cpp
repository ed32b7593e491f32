#include "eagerly/autograd/history.h"

#include "eagerly/autograd/hooks.h"
#include "eagerly/autograd/views.h"

namespace eagerly::autograd {
namespace {

class Retainer final : public TensorHook {
 public:
  explicit Retainer(Accumulator& accumulator) : accumulator_(&accumulator) {}

  Tensor operator()(const Tensor& grad) override {
    accumulator_->accumulate(grad);
    return {};
  }
  void visit_references(ReferenceVisitor& visitor) const override { visitor.shared(accumulator_.get()); }

 private:
  Ref<Accumulator> accumulator_;
};

void remove_retainer(State& state) {
  if (state.retainer) static_cast<Retainer&>(*state.retainer).remove();
  state.retainer = {};
}

// A tensor retains the gradient of its latest value only.
void attach_retainer(const Tensor& tensor, State& state) {
  remove_retainer(state);
  const auto retainer = make_ref<Retainer>(accumulator_of(tensor));
  state.retainer = retainer;
  attachments_of(*state.grad_fn).add(Stage::kRetain, retainer, state.slot);
}

void refresh_view(const Tensor& view) {
  const State* base = state_of(view.base());
  const State* own = state_of(view);
  const bool has_history = own != nullptr && own->grad_fn;
  if (base == nullptr || !base->requires_grad || !view.shares_storage(view.base())) return;
  if (has_history && own->epoch == base->epoch) return;
  if (view.impl()->untracked_view) {
    require(!has_history,
            "a view that a custom Function returned is used after its base was modified in place, which "
            "would bypass the custom backward; clone() the Function's output");
    return;
  }
  set_history(view, *view_of_base_node(view), 0);
}

}  // namespace

void State::visit_references(ReferenceVisitor& visitor) const {
  visitor.shared(grad_fn.get());
  visitor.tensor(grad);
  visitor.shared(accumulator.get());
  visitor.shared(retainer.get());
}

Node* grad_fn(const Tensor& tensor) {
  if (tensor.base().defined()) refresh_view(tensor);
  const State* state = state_of(tensor);
  return state != nullptr ? state->grad_fn.get() : nullptr;
}

Edge edge_of(const Tensor& tensor) {
  if (tensor.base().defined()) refresh_view(tensor);
  const State* state = state_of(tensor);
  if (state == nullptr || !state->requires_grad) return {};
  if (state->grad_fn) return {state->grad_fn, Tensor(), state->slot};
  return {Ref<Node>(state->accumulator.get()), tensor, 0};
}

void set_history(const Tensor& tensor, Node& node, uint32_t slot) {
  State& state = ensure_state(tensor);
  state.slot = slot;
  state.requires_grad = true;
  if (tensor.base().defined()) {
    const State* base = state_of(tensor.base());
    state.epoch = base != nullptr ? base->epoch : 0;
  }
  state.grad_fn = Ref<Node>(&node);
  if (state.retainer) [[unlikely]] {
    attach_retainer(tensor, state);
  }
}

Accumulator& accumulator_of(const Tensor& tensor) {
  State& state = ensure_state(tensor);
  if (!state.accumulator) state.accumulator = make_ref<Accumulator>(tensor.impl());
  return *state.accumulator;
}

void set_requires_grad(const Tensor& tensor, bool required) {
  if (grad_fn(tensor) != nullptr) {
    require(required,
            "you can only change requires_grad flags of leaf variables; use detach() for a tensor without history");
    return;
  }
  if (required) {
    require(is_floating(tensor.dtype()), "only Tensors of floating point dtype can require gradients, got {}",
            tensor.dtype());
    require(!tensor.impl()->is_inference || (this_thread.modes & kInference) != 0,
            "Setting requires_grad=True on inference tensor outside InferenceMode is not allowed; clone() it first");
    accumulator_of(tensor);
    // A leaf is the start of its own history, and of its views'.
    tensor.impl()->base = Tensor();
    tensor.impl()->untracked_view = false;
  }
  if (State* state = state_of(tensor)) state->requires_grad = required;
}

Tensor grad_of(const Tensor& tensor) {
  const State* state = state_of(tensor);
  return state != nullptr ? state->grad : Tensor();
}

void set_grad(const Tensor& tensor, Tensor grad) {
  if (grad.defined()) {
    require(!grad.is(tensor), "a tensor cannot be its own grad");
    require(
        same_shape(grad.shape(), tensor.shape()) && grad.dtype() == tensor.dtype() && grad.device() == tensor.device(),
        "the assigned grad is {} of size {} on {}, but the tensor is {} of size {} on {}", grad.dtype(), grad.shape(),
        grad.device(), tensor.dtype(), tensor.shape(), tensor.device());
  }
  if (grad.defined() || state_of(tensor) != nullptr) ensure_state(tensor).grad = std::move(grad);
}

void retain_grad(const Tensor& tensor) {
  require(requires_grad(tensor), "can't retain_grad on Tensor that has requires_grad=False");
  if (grad_fn(tensor) != nullptr && !state_of(tensor)->retainer) attach_retainer(tensor, *state_of(tensor));
}

void detach_in_place(const Tensor& tensor) {
  require(!tensor.base().defined(), "Can't detach views in-place. Use detach() instead of detach_()");
  State* state = state_of(tensor);
  if (state == nullptr) return;
  state->requires_grad = false;
  remove_retainer(*state);
  state->grad_fn = {};
}

void drop_references(const Tensor& tensor) {
  // Held, since dropping one reference can run code that drops the tensor.
  const Ref<State> state(state_of(tensor));
  if (!state) return;
  state->requires_grad = false;
  if (state->accumulator) state->accumulator->drop_references();
  state->grad_fn = {};
  state->grad = Tensor();
}

Tensor data_of(const Tensor& tensor) {
  Tensor data = make_alias(tensor);
  data.impl()->private_version = make_ref<PrivateVersion>();
  return data;
}

void set_data(const Tensor& tensor, const Tensor& data) {
  require(is_floating(data.dtype()) || !requires_grad(tensor),
          "data set to a tensor that requires gradients must be floating point, got {}", data.dtype());
  // Keeping the count keeps valid what has been saved for backward.
  if (!tensor.impl()->private_version && !tensor.shares_storage(data)) {
    auto version = make_ref<PrivateVersion>();
    version->version.set(tensor.version().get());
    tensor.impl()->private_version = std::move(version);
  }
  grad_fn(tensor);  // a view's last chance to take its history from its base
  tensor.impl()->assign_data(*data.impl());
}

}  // namespace eagerly::autograd
