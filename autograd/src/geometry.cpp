#include "eagerly/autograd/geometry.h"

#include "eagerly/autograd/history.h"
#include "eagerly/autograd/views.h"
#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/overlap.h"

namespace eagerly::autograd {
namespace {

class Undifferentiable final : public Node {
 public:
  Undifferentiable(const char* op, const Tensor& tensor, const Tensor& source) : op_(op) {
    edges.push_back(edge_of(tensor));
    edges.push_back(edge_of(source));
    outputs.emplace_back(source);
  }

  std::string name() const override { return "NotImplemented"; }

  void apply(std::span<Tensor> /*grads*/, std::span<const bool> /*wanted*/, std::span<Tensor> /*out*/) override {
    fail(ErrorKind::kNotImplemented, "derivative for {} is not implemented; use copy_()", op_);
  }

 private:
  std::string op_;
};

// The tensor stays a view of the same base.
void take_geometry(const Tensor& tensor, const Tensor& model) {
  TensorImpl& impl = *tensor.impl();
  Tensor base = impl.base;
  const bool is_untracked = impl.untracked_view;
  impl.assign_data(*model.impl());
  impl.base = std::move(base);
  impl.untracked_view = is_untracked;
}

// Has a base's views work out anew where they lie in it.
void invalidate_views(const Tensor& tensor) {
  if (State* state = state_of(tensor); state != nullptr && !tensor.base().defined()) ++state->epoch;
}

// Moves the tensor to a copy of its storage with room for `count` elements.
void grow_storage(const char* op, const Tensor& tensor, int64_t count) {
  const Storage& storage = tensor.storage();
  require(!storage.is_borrowed() && !storage.is_managed(), "{}: Trying to resize storage that is not resizable", op);
  const int64_t kept = static_cast<int64_t>(storage.bytes()) / element_size(tensor.dtype());
  require(kept == 0 || !storage.is_shared(),
          "{}: cannot grow a storage that other tensors share, since they would stop sharing it; clone() this tensor",
          op);
  const Tensor larger = allocate_tensor({count}, tensor.dtype(), tensor.device());
  const auto start_of = [kept](const Tensor& whole) {
    return tensor_over(whole.impl()->storage, whole.dtype(), whole.device(), {kept}, {1}, 0);
  };
  copy_into(start_of(larger), start_of(tensor));
  set_data(tensor, larger);
}

}  // namespace

void become_view(const char* op, const Tensor& tensor, const std::function<Tensor()>& make_view) {
  require_updatable(op, tensor);
  if (is_grad_enabled()) require_no_leaf(op, tensor);
  // A history must be kept in step in any mode, or gradients would reach it in the new arrangement.
  const bool has_history = grad_fn(tensor) != nullptr;
  const ScopedMode recording(kNoGrad, !has_history);
  const ScopedMode outside_inference(kInference, false);
  const Tensor view = make_view();
  require(view.shares_storage(tensor) && view.dtype() == tensor.dtype(), "{}: the result is no view of the tensor", op);
  const Edge history = has_history ? edge_of(view) : Edge();
  require(!has_history || (history && !history.leaf.defined()), "{}: the view has lost the tensor's history", op);
  take_geometry(tensor, view);
  bump_version(tensor);
  if (has_history) {
    set_history(tensor, *history.node, history.slot);
  } else {
    invalidate_views(tensor);
  }
}

void resize(const char* op, const Tensor& tensor, IntList shape) {
  require(!requires_grad(tensor), "{}: cannot resize variables that require grad", op);
  require_updatable(op, tensor);
  require_valid_sizes(shape);
  require(std::ssize(shape) <= kMaxRank, "{}: a tensor can have at most {} dimensions", op, kMaxRank);
  if (same_shape(shape, tensor.shape())) return;
  Shape strides(shape.size());
  int64_t step = 1;
  for (size_t dim = shape.size(); dim-- > 0;)
    strides[dim] = std::exchange(step, step * std::max<int64_t>(shape[dim], 1));
  const int64_t offset = tensor.offset();
  const int64_t count = extent(shape, strides);
  int64_t end = 0;
  require(!__builtin_add_overflow(offset, count, &end), "{}: the storage offset overflows", op);
  if (count > 0 && end > static_cast<int64_t>(tensor.storage().bytes()) / element_size(tensor.dtype())) {
    grow_storage(op, tensor, end);
  }
  take_geometry(tensor, tensor_over(tensor.impl()->storage, tensor.dtype(), tensor.device(), shape, strides, offset));
  bump_version(tensor);
}

void share_elements(const char* op, const Tensor& tensor, const Tensor& source) {
  require(tensor.dtype() == source.dtype() && tensor.device() == source.device(),
          "{}: cannot set a {} tensor on {} to a {} tensor on {}", op, tensor.dtype(), tensor.device(), source.dtype(),
          source.device());
  require_updatable(op, tensor);
  Ref<Node> node;
  if (is_grad_enabled() && (requires_grad(tensor) || requires_grad(source))) {
    require_no_leaf(op, tensor);
    node = make_ref<Undifferentiable>(op, tensor, source);
  }
  set_data(tensor, source);
  bump_version(tensor);
  if (node) set_history(tensor, *node, 0);
  invalidate_views(tensor);
}

}  // namespace eagerly::autograd
