#include "eagerly/autograd/accumulator.h"

#include <mutex>

#include "eagerly/autograd/history.h"
#include "eagerly/autograd/hooks.h"
#include "eagerly/dispatch/overlap.h"
#include "eagerly/dispatch/streams.h"
#include "gradient_ops.h"

namespace eagerly::autograd {
namespace {

bool is_laid_out_like(const Tensor& grad, const Tensor& owner) {
  if (owner.is_contiguous() || !is_dense(owner)) return grad.is_contiguous();
  return same_shape(grad.strides(), owner.strides());
}

// No two tensors share a gradient's buffer, and it is laid out like its owner so that updates take the fast path.
Tensor first_gradient(const Tensor& grad, const Tensor& owner) {
  if (is_disposable(grad) && is_laid_out_like(grad, owner)) return grad;
  Tensor own = is_dense(owner) ? allocate_like(owner, owner.dtype(), owner.device())
                               : allocate_tensor(owner.shape(), owner.dtype(), owner.device());
  assign(own, grad);
  return own;
}

// A view that only backward holds, of a temporary that only the view holds, becomes a tensor in its own right.
Tensor without_private_base(Tensor grad) {
  const bool is_private = grad.impl()->references.get() == 1 && grad.base().defined() &&
                          grad.base().impl()->references.get() == 1 && grad.base().numel() == grad.numel();
  if (is_private && !requires_grad(grad)) return make_alias(grad);
  return grad;
}

}  // namespace

bool is_disposable(const Tensor& tensor) {
  return tensor.impl()->references.get() == 1 && !tensor.storage().is_shared() && !tensor.storage().is_borrowed() &&
         !tensor.storage().is_managed() && !tensor.impl()->is_inference && !requires_grad(tensor) && is_dense(tensor);
}

Tensor Accumulator::owner() const {
  if (owner_ == nullptr || (owner_->wrapper != nullptr && embedding.is_dying(owner_->wrapper))) return {};
  return Tensor(owner_);
}

void Accumulator::apply(std::span<Tensor> grads, std::span<const bool> /*wanted*/, std::span<Tensor> /*out*/) {
  if (!grads[0].defined()) return;
  accumulate(std::move(grads[0]));
  if (!attachments) return;
  if (const Tensor leaf = owner(); leaf.defined() && requires_grad(leaf)) attachments_of(*this).run_leaf_hooks(leaf);
}

void Accumulator::accumulate(Tensor grad) {
  const Tensor tensor = owner();
  if (!tensor.defined() || !requires_grad(tensor)) return;
  grad = without_private_base(std::move(grad));
  Tensor total;  // outlives the lock, like `grad`, since destroying a tensor can run the user's code
  const std::lock_guard guard(lock_);
  State& state = ensure_state(tensor);
  total = state.grad;
  if (!total.defined()) {
    state.grad = first_gradient(grad, tensor);
    return;
  }
  // The lock orders the calls, but another pass may have queued its part in another stream.
  join_streams(total.device());
  if (is_grad_enabled() || repeats_elements(total) || total.impl()->is_inference) {
    state.grad = add(total, grad);
  } else {
    add_in_place(total, grad);
  }
}

}  // namespace eagerly::autograd
