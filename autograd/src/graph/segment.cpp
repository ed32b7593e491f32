#include "eagerly/autograd/graph/segment.h"

#include <algorithm>

#include "../gradient_ops.h"
#include "eagerly/autograd/engine.h"
#include "eagerly/autograd/graph/tracing.h"
#include "eagerly/autograd/history.h"
#include "eagerly/autograd/saved_tensor.h"

namespace eagerly::autograd {

// It frees only the saved tensors that a pass used, since outputs that share nothing may each have a backward.
class SegmentNode final : public Node {
 public:
  SegmentNode(Segment& segment, std::shared_ptr<Segment::Variant> variant, const Tensors& inputs)
      : segment_(segment.shared_from_this()), variant_(std::move(variant)), inputs_(inputs) {
    for (const Tensor& input : inputs) {
      edges.push_back(edge_of(input));
      versions_.push_back(input.version().get());
    }
  }

  Tensors adopt(Tensors results) {
    const std::vector<bool>& is_differentiable = variant_->forward.is_differentiable;
    require(results.size() >= is_differentiable.size(), "a segment's program gave too few results");
    saved_.reserve(results.size() - is_differentiable.size());
    for (size_t i = is_differentiable.size(); i < results.size(); ++i) saved_.emplace_back(results[i]);
    results.resize(is_differentiable.size());
    for (uint32_t slot = 0; slot < results.size(); ++slot) {
      outputs.emplace_back(results[slot]);
      // An alias, since a saved output with this history would be a cycle.
      if (is_differentiable[slot]) set_history(results[slot] = make_alias(results[slot]), *this, slot);
    }
    for (size_t i = 0; has_save_hook() && i < saved_.size(); ++i) saved_[i].pack();
    return results;
  }

  std::string name() const override { return "TracedBackward0"; }

  void apply(std::span<Tensor> grads, std::span<const bool> wanted, std::span<Tensor> out) override {
    if (std::ranges::none_of(grads, &Tensor::defined)) return;
    const std::shared_ptr<BackwardPlan> plan = is_grad_enabled() ? nullptr : plan_for(grads, wanted);
    if (plan == nullptr || !plan->program) return recompute(grads, wanted, out);
    Tensors arguments;
    arguments.reserve(plan->saved.size() + grads.size());
    for (const uint32_t index : plan->saved)
      arguments.push_back(saved_.at(index).unpack(*this, /*with_history=*/false));
    if (!RunningPass::current()->retains_graph()) {
      for (const uint32_t index : plan->saved) saved_[index].release();
      // Not `clear`, during which a finaliser could start a collection that visits the dead inputs.
      if (is_whole(grads, wanted)) Tensors().swap(inputs_);
    }
    for (Tensor& grad : grads) {
      if (grad.defined()) arguments.push_back(std::move(grad));
    }
    Tensors found = plan->program->run(std::move(arguments));
    for (size_t i = 0; i < found.size(); ++i) {
      require(plan->targets.at(i) < out.size(), "a segment's backward names an input that it does not have");
      out[plan->targets[i]] = std::move(found[i]);
    }
  }

  void visit_references(ReferenceVisitor& visitor) const override {
    Node::visit_references(visitor);
    for (const SavedTensor& saved : saved_) saved.visit(visitor);
    for (const Tensor& input : inputs_) visitor.tensor(input);
  }

 private:
  bool is_whole(std::span<const Tensor> grads, std::span<const bool> wanted) const {
    for (size_t i = 0; i < grads.size(); ++i) {
      if (variant_->forward.is_differentiable[i] && !grads[i].defined()) return false;
    }
    return std::ranges::equal(edges, wanted, {}, [](const Edge& edge) { return static_cast<bool>(edge); });
  }

  Tensors kept_inputs() const {
    require(!inputs_.empty(),
            "Trying to backward through the graph a second time, but the tensors that {} saved have already been "
            "freed; pass retain_graph=True the first time",
            name());
    return inputs_;
  }

  std::shared_ptr<BackwardPlan> plan_for(std::span<const Tensor> grads, std::span<const bool> wanted) {
    std::vector<int64_t> key(wanted.begin(), wanted.end());
    for (const Tensor& grad : grads) grad.defined() ? describe_layout(grad, key) : key.push_back(-1);
    return variant_->backward.find(key, [&] {
      return std::make_shared<BackwardPlan>(
          variant_->forward.plan_backward(kept_inputs(), {grads.data(), grads.size()}, wanted));
    });
  }

  // For gradients that are themselves recorded: the ops run again, with nodes of their own.
  void recompute(std::span<const Tensor> grads, std::span<const bool> wanted, std::span<Tensor> out) {
    require(!variant_->forward.is_rewritten,
            "a traced function whose backward graph a pass has rewritten does not support create_graph=True");
    const bool creates_graph = is_grad_enabled();
    const ScopedMode recording(kNoGrad, false);
    Tensors inputs = kept_inputs();
    Tensors targets;
    for (size_t i = 0; i < inputs.size(); ++i) {
      require(inputs[i].version().get() == versions_[i],
              "one of the variables needed for gradient computation has been modified by an inplace operation: an "
              "input of shape {} that {} kept for create_graph=True",
              inputs[i].shape(), name());
      // A view of its own keeps the search from going on into inputs that depend on one another.
      if (wanted[i]) targets.push_back(inputs[i] = whole_view(inputs[i]));
    }
    const Tensors results = segment_->ops_->run(std::move(inputs));
    Tensors roots;
    Tensors seeds;
    for (size_t i = 0; i < grads.size(); ++i) {
      if (!grads[i].defined()) continue;
      roots.push_back(results.at(i));
      seeds.push_back(grads[i]);
    }
    Tensors found = grad(roots, seeds, targets, {.retain_graph = creates_graph, .create_graph = creates_graph});
    for (size_t i = 0, next = 0; i < out.size(); ++i) {
      if (wanted[i]) out[i] = std::move(found[next++]);
    }
  }

  std::shared_ptr<Segment> segment_;
  std::shared_ptr<Segment::Variant> variant_;
  Tensors inputs_;  // to plan a backward on, or to compute again from
  std::vector<uint32_t> versions_;
  std::vector<SavedTensor> saved_;
};

Tensors Segment::run(Tensors inputs) {
  if (!is_grad_enabled() || std::ranges::none_of(inputs, requires_grad)) return ops_->run(std::move(inputs));
  std::vector<int64_t> key;
  key.reserve(inputs.size() * 5);
  for (const Tensor& input : inputs) describe_layout(input, key);
  const auto variant = variants_.find(key, [&] { return std::make_shared<Variant>(planner_(inputs)); });
  if (!variant->forward.plan_backward) return variant->forward.program->run(std::move(inputs));
  const auto node = make_ref<SegmentNode>(*this, variant, inputs);
  return node->adopt(variant->forward.program->run(std::move(inputs)));
}

}  // namespace eagerly::autograd
