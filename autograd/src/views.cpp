#include "eagerly/autograd/views.h"

#include "eagerly/autograd/history.h"
#include "eagerly/dispatch/overlap.h"
#include "gradient_ops.h"

namespace eagerly::autograd {
namespace {

void require_distinct_elements(const Tensor& base) {
  if (repeats_elements(base)) {
    fail(ErrorKind::kNotImplemented, "cannot follow a view of a tensor whose elements overlap; clone() that tensor");
  }
}

// Where a view lies in its base. Gradients are laid out in a buffer as the base is in memory, so that the same strides
// pick out the view's part, whatever chain of ops made it.
class Placement {
 public:
  explicit Placement(const Tensor& view)
      : base_shape_(view.base().shape()),
        base_strides_(view.base().strides()),
        strides_(view.strides()),
        offset_(view.numel() == 0 ? 0 : view.offset() - view.base().offset()) {
    require_distinct_elements(view.base());
  }

  // Uninitialised, with the base's shape and strides.
  Tensor allocate_base(const Tensor& grad) const {
    const Tensor buffer = allocate_tensor({extent(base_shape_, base_strides_)}, grad.dtype(), grad.device());
    return tensor_over(buffer.impl()->storage, grad.dtype(), grad.device(), base_shape_, base_strides_, 0);
  }

  bool is_like_base(const Tensor& grad) const {
    return grad.offset() == 0 && same_shape(grad.strides(), base_strides_);
  }

  Tensor view_in(const Tensor& base, IntList shape) const {
    Tensor view = tensor_over(base.impl()->storage, base.dtype(), base.device(), shape, strides_, offset_);
    link_view(view, base);
    return view;
  }

  // The view's shape, with each broadcast dimension reduced to one element.
  Shape distinct(IntList shape) const {
    Shape result(shape);
    for (size_t dim = 0; dim < shape.size(); ++dim) {
      if (strides_[dim] == 0 && shape[dim] > 1) result[dim] = 1;
    }
    return result;
  }

 private:
  Shape base_shape_;
  Shape base_strides_;
  Shape strides_;
  int64_t offset_;
};

class ViewOfBase final : public Node {
 public:
  explicit ViewOfBase(const Tensor& view) : placement_(view) {
    edges.push_back(edge_of(view.base()));
    outputs.emplace_back(view);
  }

  std::string name() const override { return "AsStridedBackward0"; }

  void apply(std::span<Tensor> grads, std::span<const bool> /*wanted*/, std::span<Tensor> out) override {
    if (!grads[0].defined()) return;
    const Tensor summed = sum_to_size(grads[0], placement_.distinct(grads[0].shape()));
    out[0] = placement_.allocate_base(summed);
    zero(out[0]);
    assign(placement_.view_in(out[0], summed.shape()), summed);
  }

 private:
  Placement placement_;
};

// A base after a write to one of its views: its old value, with the view's part replaced.
class BaseAfterWrite final : public Node {
 public:
  BaseAfterWrite(const Tensor& view, Edge written) : placement_(view), view_shape_(view.shape()) {
    edges.push_back(edge_of(view.base()));
    edges.push_back(std::move(written));
    outputs.emplace_back(view.base());
  }

  std::string name() const override { return "CopySlices"; }

  void apply(std::span<Tensor> grads, std::span<const bool> wanted, std::span<Tensor> out) override {
    if (!grads[0].defined()) return;
    // Reusing the gradient keeps a loop of small writes from copying the whole base for each.
    Tensor whole = std::move(grads[0]);
    if (!is_disposable(whole) || !placement_.is_like_base(whole) || whole.base().defined() ||
        whole.impl()->private_version) {
      const Tensor given = std::exchange(whole, placement_.allocate_base(whole));
      assign(whole, given);
    }
    const Tensor part = placement_.view_in(whole, view_shape_);
    if (wanted[1]) out[1] = clone(part);
    if (wanted[0]) {
      zero(part);
      out[0] = std::move(whole);
    }
  }

 private:
  Placement placement_;
  Shape view_shape_;
};

bool is_leaf_requiring_grad(const Tensor& tensor) { return requires_grad(tensor) && grad_fn(tensor) == nullptr; }

}  // namespace

void require_rewritable(const char* op, const Tensor& tensor) {
  require(
      !tensor.impl()->untracked_view,
      "{}: a view that was created in no_grad mode or by a custom Function is being modified in place with grad mode "
      "enabled; clone() it, or modify it under no_grad",
      op);
  require(!follows_base(tensor) || !is_leaf_requiring_grad(tensor.base()),
          "{}: a view of a leaf Variable that requires grad is being used in an in-place operation", op);
  require(!is_leaf_requiring_grad(tensor),
          "{}: a leaf Variable that requires grad is being used in an in-place operation", op);
  if (follows_base(tensor)) require_distinct_elements(tensor.base());
}

void rewrite_history(const Tensor& tensor, Node& node, uint32_t slot) {
  const bool is_view = follows_base(tensor);
  const Tensor& changed = is_view ? tensor.base() : tensor;
  if (is_view) {
    set_history(changed, *make_ref<BaseAfterWrite>(tensor, Edge{Ref<Node>(&node), Tensor(), slot}), 0);
  } else {
    set_history(changed, node, slot);
  }
  ++state_of(changed)->epoch;
}

Ref<Node> view_of_base_node(const Tensor& view) { return make_ref<ViewOfBase>(view); }

}  // namespace eagerly::autograd
