#pragma once

#include <span>
#include <string>
#include <vector>

#include "eagerly/dispatch/tensor.h"

namespace eagerly::autograd {

class Node;

// Where a gradient goes: to one output of a node. An empty edge leads nowhere.
struct Edge {
  explicit operator bool() const { return static_cast<bool>(node); }

  Ref<Node> node;
  Tensor leaf;  // set if the node is this leaf's accumulator, which does not keep the leaf alive itself
  uint32_t slot = 0;
};

// What the gradient of a node's output must look like.
struct OutputSpec {
  OutputSpec() = default;  // for an output that is no tensor
  explicit OutputSpec(const Tensor& output) : shape(output.shape()), dtype(output.dtype()), device(output.device()) {}

  Shape shape;
  DType dtype{};
  Device device;
};

// One step of backward. It takes the gradients of an op's outputs, and gives one along each edge.
class Node : public Shared {
 public:
  static void* operator new(size_t bytes) { return pool_allocate(bytes, Pooled::kNode); }
  static void operator delete(void* block, size_t bytes) noexcept { pool_free(block, bytes, Pooled::kNode); }

  virtual std::string name() const = 0;
  // Any of `grads` may be undefined, which means zero. The node may take them. `out` has an undefined tensor per edge,
  // of which only the `wanted` ones need be set; the engine sums over broadcasting and converts dtype and device.
  virtual void apply(std::span<Tensor> grads, std::span<const bool> wanted, std::span<Tensor> out) = 0;
  // Frees the tensors that were saved for backward.
  virtual void release_saved() {}
  // How many outputs, from the first, its hooks are shown.
  virtual size_t shown_outputs() const { return outputs.empty() ? 1 : outputs.size(); }

  void visit_references(ReferenceVisitor& visitor) const override;
  // For breaking a cycle of garbage.
  virtual void drop_references();

  // Backward takes the ready node with the highest sequence first, so it retraces forward in reverse.
  uint64_t sequence() const { return sequence_; }

  SmallVector<Edge, 2> edges;
  SmallVector<OutputSpec, 1> outputs;
  Ref<Shared> attachments;  // null, or the `Attachments` of hooks.h

 protected:
  Node() : sequence_(++this_thread.node_count) {
    if ((this_thread.modes & kAnomaly) != 0) [[unlikely]] {
      note_origin();
    }
  }
  explicit Node(uint64_t sequence) : sequence_(sequence) {}

 private:
  void note_origin();

  uint64_t sequence_;
};

}  // namespace eagerly::autograd
