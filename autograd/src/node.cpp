#include "eagerly/autograd/node.h"

#include <algorithm>

namespace eagerly::autograd {

void Node::visit_references(ReferenceVisitor& visitor) const {
  for (const Edge& edge : edges) {
    visitor.shared(edge.node.get());
    visitor.tensor(edge.leaf);
  }
  if (!has_hooks()) return;
  for (const Hooked& hooked : *hooks_) visitor.shared(hooked.hook.get());
}

void Node::drop_references() {
  for (Edge& edge : edges) edge = Edge();
  hooks_.reset();
  release_saved();
}

void Node::add_hook(uint32_t slot, Ref<Hook> hook, bool is_observer) {
  if (!has_hooks()) hooks_ = std::make_unique<std::vector<Hooked>>();
  std::erase_if(*hooks_, [](const Hooked& hooked) { return hooked.hook->removed; });
  const auto position = is_observer ? hooks_->end() : std::ranges::find_if(*hooks_, &Hooked::is_observer);
  hooks_->insert(position, {std::move(hook), slot, is_observer});
}

void Node::run_hooks(std::span<Tensor> grads) {
  // A copy, since a hook may add others.
  for (const Hooked& hooked : std::vector(*hooks_)) {
    Tensor& grad = grads[hooked.slot];
    if (hooked.hook->removed || !grad.defined()) continue;
    Tensor replacement = (*hooked.hook)(grad);
    if (!replacement.defined()) continue;
    require(same_shape(replacement.shape(), grad.shape()) && replacement.dtype() == grad.dtype() &&
                replacement.device() == grad.device(),
            "a hook has changed a gradient from {} {} on {} to {} {} on {}", grad.dtype(), grad.shape(), grad.device(),
            replacement.dtype(), replacement.shape(), replacement.device());
    grad = std::move(replacement);
  }
}

}  // namespace eagerly::autograd
