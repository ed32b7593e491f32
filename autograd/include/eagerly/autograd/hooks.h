// The user's code that runs around a node in backward.
#pragma once

#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

// In the order in which they run.
enum class Stage : uint8_t {
  kGradient,     // a TensorHook
  kArrival,      // a TensorHook that is also called when the node is reached without a gradient for its tensor
  kRetain,       // a TensorHook that sees what the others made of the gradient
  kBeforeNode,   // a NodeHook
  kAccumulated,  // a LeafHook
  kAfterNode,    // a NodeHook
};

class Hook : public Shared {
 public:
  virtual void remove() { removed = true; }

  bool removed = false;
};

// Sees the gradient of a tensor before it is used.
class TensorHook : public Hook {
 public:
  // Returns a replacement, or an undefined tensor to keep the gradient.
  virtual Tensor operator()(const Tensor& grad) = 0;
};

// Sees a node's gradients, any of which may be undefined.
class NodeHook : public Hook {
 public:
  // May replace any of `grads`: before the node runs those that it takes, and afterwards those that it gave. `taken` is
  // empty before.
  virtual void operator()(Stage stage, std::span<Tensor> grads, TensorList taken) = 0;
};

// Sees a leaf whose `.grad` has just been added to.
class LeafHook : public Hook {
 public:
  virtual void operator()(const Tensor& leaf) = 0;
};

// What only a few nodes have.
class Attachments final : public Shared {
 public:
  void add(Stage stage, Ref<Hook> hook, uint32_t slot = 0);
  bool has(Stage stage) const;

  void run_tensor_hooks(std::span<Tensor> grads) const;
  void run_node_hooks(Stage stage, std::span<Tensor> grads, TensorList taken) const;
  void run_leaf_hooks(const Tensor& leaf) const;

  void visit_references(ReferenceVisitor& visitor) const override;

  Ref<Shared> metadata;  // the embedding's

 private:
  struct Entry {
    Ref<Hook> hook;
    Stage stage;
    uint32_t slot;
  };

  // A copy, since a hook may add others.
  SmallVector<Entry, 4> at(Stage first, Stage last) const;

  std::vector<Entry> entries_;
};

// Made at first use.
Attachments& attachments_of(Node& node);

// `stage` is kGradient or kArrival.
void register_hook(const Tensor& tensor, Ref<TensorHook> hook, Stage stage = Stage::kGradient);
// The hook runs once for each backward that reaches the leaf, and holds no lock, so it may read or clear `.grad`.
void register_post_accumulate_hook(const Tensor& leaf, Ref<LeafHook> hook);

}  // namespace eagerly::autograd
