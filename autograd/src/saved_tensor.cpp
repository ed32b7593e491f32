#include "eagerly/autograd/saved_tensor.h"

#include "eagerly/autograd/history.h"
#include "eagerly/dispatch/execute.h"
#include "gradient_ops.h"

namespace eagerly::autograd {
namespace {

// Owned, but not through a handle: a thread that ends holds no lock under which it could release one.
constinit thread_local SaveHook* innermost = nullptr;

// The elements, with their gradient going along `edge`.
Tensor joined_to(const Tensor& elements, Edge edge) {
  if (elements.is(edge.leaf)) return elements;
  if (edge.leaf.defined()) {
    // Only the leaf itself can have its accumulator for a history.
    const ScopedMode recording(kNoGrad, false);
    edge = edge_of(whole_view(edge.leaf));
  }
  Tensor joined = make_alias(elements);
  if (edge) set_history(joined, *edge.node, edge.slot);
  return joined;
}

}  // namespace

void PackedTensor::visit_references(ReferenceVisitor& visitor) const {
  visitor.shared(history_.node.get());
  visitor.tensor(history_.leaf);
}

void SaveHook::push(Ref<SaveHook> hook) {
  hook->outer_ = innermost;
  innermost = hook.leak();
  ScopedMode::set(kSaveHooks, true);
}

void SaveHook::pop() {
  require(innermost != nullptr, "this thread has no saved-tensor hooks to remove");
  const auto removed = Ref<SaveHook>::adopt(std::exchange(innermost, innermost->outer_));
  ScopedMode::set(kSaveHooks, innermost != nullptr);
}

void SavedTensor::pack() {
  const Ref<SaveHook> hook(innermost);
  const Tensor tensor = tensor_;
  if (!hook || !tensor.defined()) return;
  Edge history = edge_of(tensor);
  const uint32_t version = tensor.version().get();
  const ScopedMode no_grad(kNoGrad, true);
  Ref<PackedTensor> packed = hook->pack(tensor);
  require(tensor.version().get() == version, "a pack hook has modified the tensor that it was given in place");
  packed->history_ = std::move(history);
  packed->spec_ = OutputSpec(tensor);
  const bool is_aliased = packed->aliases(tensor);
  packed_ = std::move(packed);
  if (!is_aliased) tensor_ = Tensor();
}

Tensor SavedTensor::unpack(Node& owner, bool with_history) const {
  if (tensor_.defined() && tensor_.version().get() != version_) {
    fail(
        ErrorKind::kRuntime,
        "one of the variables needed for gradient computation has been modified by an inplace operation: the {} tensor "
        "of shape {} that {} saved is at version {}; expected version {} instead",
        tensor_.dtype(), tensor_.shape(), owner.name(), tensor_.version().get(), version_);
  }
  if (packed_) [[unlikely]] {
    return unpack_hooked(owner, with_history);
  }
  if (!tensor_.defined()) {
    fail(ErrorKind::kRuntime,
         "Trying to backward through the graph a second time, but the tensors that {} saved have already been freed; "
         "pass retain_graph=True the first time",
         owner.name());
  }
  return with_history && output_slot_ >= 0 ? as_output(tensor_, owner) : tensor_;
}

Tensor SavedTensor::unpack_hooked(Node& owner, bool with_history) const {
  const Ref<PackedTensor> packed = packed_;  // the hook may release this node's tensors
  const Tensor given = packed->unpack();
  const OutputSpec& spec = packed->spec_;
  require(same_shape(given.shape(), spec.shape), "{} saved a tensor of shape {}, but the unpack hook gave one of {}",
          owner.name(), spec.shape, given.shape());
  Tensor elements = [&] {
    const ScopedMode no_grad(kNoGrad, true);
    return convert(given, spec.dtype, spec.device);
  }();
  if (!with_history) return elements;
  return output_slot_ >= 0 ? as_output(elements, owner) : joined_to(elements, packed->history_);
}

Tensor SavedTensor::as_output(const Tensor& elements, Node& owner) const {
  Tensor output = make_alias(elements);
  if (is_floating(output.dtype())) set_history(output, owner, output_slot_);
  return output;
}

}  // namespace eagerly::autograd
