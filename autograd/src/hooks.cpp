#include "eagerly/autograd/hooks.h"

#include <algorithm>

#include "eagerly/autograd/history.h"

namespace eagerly::autograd {
namespace {

void require_alike(const Tensor& replacement, const Tensor& grad) {
  require(grad.defined(), "a hook cannot replace a gradient that is None with a tensor");
  require(same_shape(replacement.shape(), grad.shape()) && replacement.dtype() == grad.dtype() &&
              replacement.device() == grad.device(),
          "a hook has changed a gradient from {} {} on {} to {} {} on {}", grad.dtype(), grad.shape(), grad.device(),
          replacement.dtype(), replacement.shape(), replacement.device());
}

}  // namespace

void Attachments::add(Stage stage, Ref<Hook> hook, uint32_t slot) {
  std::erase_if(entries_, [](const Entry& entry) { return entry.hook->removed; });
  entries_.insert(std::ranges::upper_bound(entries_, stage, {}, &Entry::stage), {std::move(hook), stage, slot});
}

bool Attachments::has(Stage stage) const {
  return std::ranges::any_of(entries_,
                             [&](const Entry& entry) { return entry.stage == stage && !entry.hook->removed; });
}

SmallVector<Attachments::Entry, 4> Attachments::at(Stage first, Stage last) const {
  SmallVector<Entry, 4> found;
  for (const Entry& entry : entries_) {
    if (entry.stage >= first && entry.stage <= last) found.push_back(entry);
  }
  return found;
}

void Attachments::run_tensor_hooks(std::span<Tensor> grads) const {
  for (const Entry& entry : at(Stage::kGradient, Stage::kRetain)) {
    Tensor& grad = grads[entry.slot];
    if (entry.hook->removed || (!grad.defined() && entry.stage != Stage::kArrival)) continue;
    Tensor replacement = static_cast<TensorHook&>(*entry.hook)(grad);
    if (!replacement.defined()) continue;
    require_alike(replacement, grad);
    grad = std::move(replacement);
  }
}

void Attachments::run_node_hooks(Stage stage, std::span<Tensor> grads, TensorList taken) const {
  for (const Entry& entry : at(stage, stage)) {
    if (entry.hook->removed) continue;
    const SmallVector<Tensor, 4> before(grads);
    static_cast<NodeHook&>(*entry.hook)(stage, grads, taken);
    for (size_t i = 0; i < grads.size(); ++i) {
      if (grads[i].defined()) require_alike(grads[i], before[i]);
    }
  }
}

void Attachments::run_leaf_hooks(const Tensor& leaf) const {
  for (const Entry& entry : at(Stage::kAccumulated, Stage::kAccumulated)) {
    if (!entry.hook->removed) static_cast<LeafHook&>(*entry.hook)(leaf);
  }
}

void Attachments::visit_references(ReferenceVisitor& visitor) const {
  for (const Entry& entry : entries_) visitor.shared(entry.hook.get());
  visitor.shared(metadata.get());
}

Attachments& attachments_of(Node& node) {
  if (!node.attachments) node.attachments = make_ref<Attachments>();
  return static_cast<Attachments&>(*node.attachments);
}

void register_hook(const Tensor& tensor, Ref<TensorHook> hook, Stage stage) {
  const Edge edge = edge_of(tensor);
  require(static_cast<bool>(edge), "cannot register a hook on a tensor that doesn't require gradient");
  attachments_of(*edge.node).add(stage, std::move(hook), edge.slot);
}

void register_post_accumulate_hook(const Tensor& leaf, Ref<LeafHook> hook) {
  require(requires_grad(leaf), "cannot register a hook on a tensor that doesn't require gradient");
  require(grad_fn(leaf) == nullptr, "post accumulate grad hooks cannot be registered on non-leaf tensors");
  attachments_of(accumulator_of(leaf)).add(Stage::kAccumulated, std::move(hook));
}

}  // namespace eagerly::autograd
