// The bookkeeping of one backward pass, kept apart from the nodes so that passes can overlap.
#pragma once

#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

class TaskGraph {
 public:
  using Index = uint32_t;
  static constexpr Index kNone = UINT32_MAX;

  struct Task {
    Node* node;
    Index first_successor = 0;
    Index first_grad = 0;
    uint32_t pending = 0;  // edges into it that have yet to deliver
    bool is_target = false;
    bool is_needed = true;  // its gradients matter
    bool runs = true;       // and some of its successors' do
  };

  // Finds every node below the roots, which must outlive this graph.
  explicit TaskGraph(std::span<const Edge> roots);

  // Restricts the pass to what leads to the targets.
  void keep_paths_to(std::span<const Edge> targets);

  size_t size() const { return tasks_.size(); }
  Task& operator[](Index index) { return tasks_[index]; }
  Index find(const Node* node) const { return table_[bucket_of(node)]; }
  // The task along each of a node's edges, or kNone.
  std::span<const Index> successors(const Task& task) const {
    return {successors_.data() + task.first_successor, task.node->edges.size()};
  }
  // The gradients gathered for a node's outputs. An accumulator has one, although it describes no output.
  std::span<Tensor> grads(const Task& task) { return {grads_.data() + task.first_grad, slot_count(*task.node)}; }

 private:
  static size_t slot_count(const Node& node) { return node.outputs.empty() ? 1 : node.outputs.size(); }
  size_t bucket_of(const Node* node) const;
  Index discover(Node* node);

  SmallVector<Task, 16> tasks_;
  SmallVector<Index, 32> successors_;
  SmallVector<Tensor, 16> grads_;
  SmallVector<Index, 32> table_;  // open addressing, from node to task
};

}  // namespace eagerly::autograd
