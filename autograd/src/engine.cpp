#include "eagerly/autograd/engine.h"

#include <algorithm>

#include "eagerly/autograd/history.h"
#include "eagerly/autograd/hooks.h"
#include "eagerly/dispatch/execute.h"
#include "gradient_ops.h"
#include "task_graph.h"

namespace eagerly::autograd {
namespace {

using Edges = SmallVector<Edge, 4>;
using Index = TaskGraph::Index;

constexpr uint32_t kNodesPerInterruptCheck = 64;

Edges edges_of(TensorList tensors, const char* what) {
  Edges edges;
  for (const Tensor& tensor : tensors) {
    const bool has_edge = static_cast<bool>(edges.emplace_back(edge_of(tensor)));
    require(has_edge, "element {} of {} does not require grad and does not have a grad_fn", edges.size() - 1, what);
  }
  return edges;
}

Tensor initial_gradient(const Tensor& root, const Tensor& given, size_t index) {
  if (!given.defined()) {
    require(root.numel() == 1, "grad can be implicitly created only for scalar outputs");
    return filled(root.shape(), 1, root.dtype(), root.device());
  }
  require(same_shape(given.shape(), root.shape()),
          "Mismatch in shape: grad_output[{}] has a shape of {} and output[{}] has a shape of {}", index, given.shape(),
          index, root.shape());
  return given;
}

// Undoes broadcasting and promotion, so that gradient formulas need not.
void conform(Tensor& grad, const Edge& edge, const Node& source, size_t index) {
  const OutputSpec* spec = edge.leaf.defined() ? nullptr : &edge.node->outputs[edge.slot];
  const IntList shape = spec != nullptr ? IntList(spec->shape) : edge.leaf.shape();
  const DType dtype = spec != nullptr ? spec->dtype : edge.leaf.dtype();
  const Device device = spec != nullptr ? spec->device : edge.leaf.device();
  if (!same_shape(grad.shape(), shape)) {
    if (!broadcasts_to(shape, grad.shape())) {
      fail(ErrorKind::kRuntime,
           "Function {} returned an invalid gradient at index {} - got {} but expected shape compatible with {}",
           source.name(), index, grad.shape(), shape);
    }
    grad = sum_to_size(grad, shape);
  }
  if (grad.dtype() != dtype || grad.device() != device) grad = convert(grad, dtype, device);
}

void gather(Tensor& total, Tensor grad) {
  if (!total.defined()) {
    total = std::move(grad);
  } else if (!is_grad_enabled() && is_disposable(total)) {
    add_in_place(total, grad);
  } else {
    total = add(total, grad);
  }
}

class Pass {
 public:
  Pass(TensorList roots, TensorList inputs, BackwardOptions options)
      : roots_(edges_of(roots, "tensors")),
        targets_(edges_of(inputs, "the inputs")),
        graph_(roots_),
        options_(options) {
    if (!targets_.empty()) graph_.keep_paths_to(targets_);
  }

  // Returns the gradient of each input.
  std::vector<Tensor> run(TensorList roots, TensorList grads) {
    require(grads.size() == roots.size(), "got {} tensors and {} gradients", roots.size(), grads.size());
    for (size_t i = 0; i < roots.size(); ++i) {
      const Index task = graph_.find(roots_[i].node.get());
      deliver(initial_gradient(roots[i], grads[i], i), roots_[i], task, *roots_[i].node, i);
    }
    for (Index index = 0; index < std::min(roots.size(), graph_.size()); ++index) {
      if (graph_[index].pending == 0 && graph_[index].is_needed) make_ready(index);
    }
    for (uint32_t count = 1; !ready_.empty(); ++count) {
      if (count % kNodesPerInterruptCheck == 0 && embedding.check_interrupt != nullptr) embedding.check_interrupt();
      std::ranges::pop_heap(ready_);
      const Index index = ready_.back().second;
      ready_.pop_back();
      step(graph_[index]);
    }
    std::vector<Tensor> found;
    for (const Edge& target : targets_) {
      const Index index = graph_.find(target.node.get());
      found.push_back(index == TaskGraph::kNone ? Tensor() : graph_.grads(graph_[index])[target.slot]);
    }
    return found;
  }

 private:
  void make_ready(Index index) {
    ready_.emplace_back(graph_[index].node->sequence(), index);
    std::ranges::push_heap(ready_);
  }

  void deliver(Tensor grad, const Edge& edge, Index task, const Node& source, size_t index) {
    conform(grad, edge, source, index);
    gather(graph_.grads(graph_[task])[edge.slot], std::move(grad));
  }

  void step(const TaskGraph::Task& task) {
    Node& node = *task.node;
    const std::span<Tensor> grads = graph_.grads(task);
    if (node.attachments) attachments_of(node).run_tensor_hooks(grads);
    if (!task.runs) return;

    const std::span<const Index> successors = graph_.successors(task);
    SmallVector<bool, 8> wanted;
    for (const Index successor : successors)
      wanted.push_back(successor != TaskGraph::kNone && graph_[successor].is_needed);
    SmallVector<Tensor, 4> out(successors.size());
    if (task.is_target) {
      SmallVector<Tensor, 4> lent(grads);
      node.apply(lent, wanted, out);
    } else {
      node.apply(grads, wanted, out);
      for (Tensor& grad : grads) grad = Tensor();
    }
    if (!options_.retain_graph) node.release_saved();

    for (size_t i = 0; i < successors.size(); ++i) {
      if (!wanted[i]) continue;
      if (out[i].defined()) deliver(std::move(out[i]), node.edges[i], successors[i], node, i);
      if (--graph_[successors[i]].pending == 0) make_ready(successors[i]);
    }
  }

  Edges roots_;
  Edges targets_;
  TaskGraph graph_;
  BackwardOptions options_;
  SmallVector<std::pair<uint64_t, Index>, 8> ready_;  // a heap, by sequence
};

}  // namespace

std::vector<Tensor> grad(TensorList roots, TensorList grads, TensorList inputs, BackwardOptions options) {
  require(!inputs.empty(), "grad requires non-empty inputs");
  const ScopedMode mode(kNoGrad, !options.create_graph);
  return Pass(roots, inputs, options).run(roots, grads);
}

void backward(TensorList roots, TensorList grads, BackwardOptions options, TensorList inputs) {
  const ScopedMode mode(kNoGrad, !options.create_graph);
  std::vector<Tensor> found = Pass(roots, inputs, options).run(roots, grads);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_repeated = std::ranges::any_of(inputs.first(i), [&](const Tensor& t) { return t.is(inputs[i]); });
    const bool is_retained = static_cast<bool>(state_of(inputs[i])->retainer);
    if (found[i].defined() && !is_repeated && !is_retained) accumulator_of(inputs[i]).accumulate(std::move(found[i]));
  }
}

}  // namespace eagerly::autograd
