#include "eagerly/autograd/custom_node.h"

#include <algorithm>

#include "eagerly/autograd/history.h"
#include "eagerly/autograd/views.h"
#include "eagerly/dispatch/overlap.h"
#include "gradient_ops.h"

namespace eagerly::autograd {
namespace {

bool contains(TensorList list, const Tensor& tensor) {
  return std::ranges::any_of(list, [&](const Tensor& item) { return item.is(tensor); });
}

// An output that the caller could already reach must keep its own history, so a new tensor stands in for it. If that is
// a view, in-place writes to it are refused: its base's history would bypass the custom backward.
Tensor stand_in(const Tensor& output, TensorList inputs) {
  const bool is_foreign = contains(inputs, output) || requires_grad(output);
  const bool views_foreign = output.base().defined() && output.base().impl()->references.get() > 1;
  if (!is_foreign && !output.base().defined()) return output;
  Tensor alias = make_alias(output);
  if (is_foreign || views_foreign) {
    link_view(alias, output);
    alias.impl()->untracked_view = true;
  }
  return alias;
}

}  // namespace

void CustomNode::connect(TensorList inputs) {
  const auto needs_gradient = [](const Tensor& input) { return input.defined() && requires_grad(input); };
  if (!is_grad_enabled() || std::ranges::none_of(inputs, needs_gradient)) return;
  for (const Tensor& input : inputs) {
    if (input.defined()) edges.push_back(edge_of(input));
  }
}

Tensor CustomNode::adopt_output(const Tensor& output, const CustomCall& call, bool is_recorded) {
  const bool is_dirty = contains(call.dirty, output);
  if (is_dirty) bump_version(output);
  const auto slot = static_cast<uint32_t>(outputs.size());
  outputs.emplace_back(output);
  if (!is_recorded) return !is_dirty && requires_grad(output) ? make_alias(output) : output;
  if (!is_floating(output.dtype()) || contains(call.non_differentiable, output)) {
    require(!is_dirty || !requires_grad(output),
            "{}: an input that requires grad cannot be both dirty and non-differentiable", name());
    return requires_grad(output) ? make_alias(output) : output;
  }
  if (is_dirty) {
    require_writable(name().c_str(), output);
    require_rewritable(name().c_str(), output);
    rewrite_history(output, *this, slot);
    return output;
  }
  Tensor result = stand_in(output, call.inputs);
  set_history(result, *this, slot);
  return result;
}

std::vector<Tensor> CustomNode::adopt(const CustomCall& call) {
  for (const Tensor& dirty : call.dirty) {
    require(contains(call.outputs, dirty), "{}: a tensor marked as dirty must be returned from forward", name());
  }
  const bool is_recorded = !edges.empty();
  std::vector<Tensor> results;
  for (const Tensor& output : call.outputs) {
    is_tensor_output_.push_back(output.defined());
    if (!output.defined()) outputs.emplace_back();
    results.push_back(output.defined() ? adopt_output(output, call, is_recorded) : Tensor());
  }
  for (const Tensor& tensor : is_recorded ? call.saved : TensorList()) {
    std::optional<SavedTensor>& saved = saved_.emplace_back();
    if (!tensor.defined()) continue;
    saved.emplace(tensor);
    const bool is_plain_input = contains(call.inputs, tensor) && !contains(call.dirty, tensor);
    for (size_t i = 0; i < results.size() && !is_plain_input; ++i) {
      if (call.outputs[i].is(tensor) && requires_grad(results[i])) saved.emplace(tensor, static_cast<uint32_t>(i));
    }
  }
  for (std::optional<SavedTensor>& saved : saved_) {
    if (saved && has_save_hook()) saved->pack();
  }
  return results;
}

std::vector<Tensor> CustomNode::unpack_saved() {
  std::vector<Tensor> tensors;
  tensors.reserve(saved_.size());
  for (const std::optional<SavedTensor>& saved : saved_) {
    tensors.push_back(saved ? saved->unpack(*this, /*with_history=*/true) : Tensor());
  }
  return tensors;
}

void CustomNode::materialize(std::span<Tensor> grads) const {
  for (size_t slot = 0; slot < is_tensor_output_.size(); ++slot) {
    if (is_tensor_output_[slot] && !grads[slot].defined()) grads[slot] = zeros(outputs[slot]);
  }
}

void CustomNode::release_saved() {
  for (std::optional<SavedTensor>& saved : saved_) {
    if (saved) saved->release();
  }
}

void CustomNode::visit_references(ReferenceVisitor& visitor) const {
  Node::visit_references(visitor);
  for (const std::optional<SavedTensor>& saved : saved_) {
    if (saved) saved->visit(visitor);
  }
}

}  // namespace eagerly::autograd
