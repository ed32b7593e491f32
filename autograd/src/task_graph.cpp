#include "task_graph.h"

namespace eagerly::autograd {

TaskGraph::TaskGraph(std::span<const Edge> roots) : table_(32, kNone) {
  for (const Edge& root : roots) discover(root.node.get());
  size_t grad_count = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read.
  for (Index index = 0; index < tasks_.size(); ++index) {
    const Node& node = *tasks_[index].node;
    tasks_[index].first_successor = static_cast<Index>(successors_.size());
    tasks_[index].first_grad = static_cast<Index>(grad_count);
    grad_count += slot_count(node);
    for (const Edge& edge : node.edges) {
      const Index successor = edge ? discover(edge.node.get()) : kNone;
      successors_.push_back(successor);
      if (successor != kNone) ++tasks_[successor].pending;
    }
  }
  grads_.resize(grad_count);
}

size_t TaskGraph::bucket_of(const Node* node) const {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const size_t mask = table_.size() - 1;
  size_t bucket = (reinterpret_cast<uintptr_t>(node) * kGoldenRatio >> 32) & mask;
  while (table_[bucket] != kNone && tasks_[table_[bucket]].node != node) bucket = (bucket + 1) & mask;
  return bucket;
}

TaskGraph::Index TaskGraph::discover(Node* node) {
  const size_t bucket = bucket_of(node);
  if (table_[bucket] != kNone) return table_[bucket];
  const auto added = static_cast<Index>(tasks_.size());
  table_[bucket] = added;
  tasks_.push_back({node});
  if (2 * tasks_.size() > table_.size()) {
    table_ = SmallVector<Index, 32>(4 * table_.size(), kNone);
    for (Index index = 0; index <= added; ++index) table_[bucket_of(tasks_[index].node)] = index;
  }
  return added;
}

void TaskGraph::keep_paths_to(std::span<const Edge> targets) {
  for (const Edge& target : targets) {
    if (const Index index = find(target.node.get()); index != kNone) tasks_[index].is_target = true;
  }
  // In this order every task comes before its successors.
  SmallVector<Index, 32> order;
  SmallVector<uint32_t, 32> waiting;
  for (Index index = 0; index < tasks_.size(); ++index) {
    if (waiting.emplace_back(tasks_[index].pending) == 0) order.push_back(index);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read.
  for (size_t i = 0; i < order.size(); ++i) {
    for (const Index successor : successors(tasks_[order[i]])) {
      if (successor != kNone && --waiting[successor] == 0) order.push_back(successor);
    }
  }
  for (size_t i = order.size(); i-- > 0;) {
    Task& task = tasks_[order[i]];
    task.runs = false;
    for (const Index successor : successors(task)) {
      if (successor != kNone && tasks_[successor].is_needed) task.runs = true;
    }
    task.is_needed = task.runs || task.is_target;
  }
}

}  // namespace eagerly::autograd
