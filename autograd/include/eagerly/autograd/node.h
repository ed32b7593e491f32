#pragma once

#include <memory>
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
  explicit OutputSpec(const Tensor& output) : shape(output.shape()), dtype(output.dtype()), device(output.device()) {}

  Shape shape;
  DType dtype;
  Device device;
};

// Sees the gradient of a tensor before it is used.
class Hook : public Shared {
 public:
  // Returns a replacement, or an undefined tensor to keep the gradient.
  virtual Tensor operator()(const Tensor& grad) = 0;

  bool removed = false;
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

  void visit_references(ReferenceVisitor& visitor) const override;
  // For breaking a cycle of garbage.
  virtual void drop_references();

  // Observers run after the other hooks, and see what those made of the gradient.
  void add_hook(uint32_t slot, Ref<Hook> hook, bool is_observer = false);
  bool has_hooks() const { return hooks_ != nullptr; }
  void run_hooks(std::span<Tensor> grads);

  // Backward takes the ready node with the highest sequence first, so it retraces forward in reverse.
  uint64_t sequence() const { return sequence_; }

  SmallVector<Edge, 2> edges;
  SmallVector<OutputSpec, 1> outputs;

 protected:
  Node() : sequence_(++this_thread.node_count) {}
  explicit Node(uint64_t sequence) : sequence_(sequence) {}

 private:
  struct Hooked {
    Ref<Hook> hook;
    uint32_t slot;
    bool is_observer;
  };

  uint64_t sequence_;
  std::unique_ptr<std::vector<Hooked>> hooks_;
};

}  // namespace eagerly::autograd
