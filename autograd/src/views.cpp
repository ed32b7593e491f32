#include "eagerly/autograd/views.h"

#include "eagerly/autograd/history.h"
#include "gradient_ops.h"
#include "placement.h"

namespace eagerly::autograd {
namespace {

class ViewOfBase final : public Node {
 public:
  explicit ViewOfBase(const Tensor& view) : placement_(view) {
    edges.push_back(edge_of(view.base()));
    outputs.emplace_back(view);
  }

  std::string name() const override { return "AsStridedBackward0"; }

  void apply(std::span<Tensor> grads, std::span<const bool> /*wanted*/, std::span<Tensor> out) override {
    if (grads[0].defined()) out[0] = placement_.scatter(grads[0]);
  }

 private:
  Placement placement_;
};

// A base after a write to one of its views: its old value, with the view's part replaced.
class BaseAfterWrite final : public Node {
 public:
  BaseAfterWrite(const Tensor& view, Edge written) : placement_(view) {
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
    const Tensor part = placement_.view_in(whole);
    if (wanted[1]) out[1] = clone(part);
    if (wanted[0]) {
      zero(part);
      out[0] = std::move(whole);
    }
  }

 private:
  Placement placement_;
};

bool is_leaf_requiring_grad(const Tensor& tensor) { return requires_grad(tensor) && grad_fn(tensor) == nullptr; }

}  // namespace

void require_no_leaf(const char* op, const Tensor& tensor) {
  require(!follows_base(tensor) || !is_leaf_requiring_grad(tensor.base()),
          "{}: a view of a leaf Variable that requires grad is being used in an in-place operation", op);
  require(!is_leaf_requiring_grad(tensor),
          "{}: a leaf Variable that requires grad is being used in an in-place operation", op);
}

void require_rewritable(const char* op, const Tensor& tensor) {
  require(!tensor.impl()->untracked_view,
          "{}: a view that was created in no_grad mode or by a custom Function (as a module's backward hook is) is "
          "being modified in place with grad mode "
          "enabled; clone() it, or modify it under no_grad",
          op);
  require_no_leaf(op, tensor);
  if (follows_base(tensor)) Placement::require_traceable(tensor);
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

Ref<Node> view_of_base_node(const Tensor& view) {
  Placement::require_traceable(view);
  return make_ref<ViewOfBase>(view);
}

}  // namespace eagerly::autograd
