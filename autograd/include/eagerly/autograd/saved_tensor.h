#pragma once

#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

// What a SaveHook keeps in place of a tensor.
class PackedTensor : public Shared {
 public:
  // Gives the elements back. Any history that the result has is ignored.
  virtual Tensor unpack() = 0;
  // Whether this still holds the tensor's own memory, so that a later write would change what it gives back.
  virtual bool aliases(const Tensor& original) const = 0;

  void visit_references(ReferenceVisitor& visitor) const override;

 private:
  friend class SavedTensor;

  Edge history_;
  OutputSpec spec_;
};

// While it is its thread's innermost one, it packs every tensor that a node saves.
class SaveHook : public Shared {
 public:
  virtual Ref<PackedTensor> pack(const Tensor& tensor) = 0;

  static void push(Ref<SaveHook> hook);
  static void pop();

 private:
  SaveHook* outer_ = nullptr;
};

inline bool has_save_hook() { return (this_thread.modes & kSaveHooks) != 0; }

// A tensor that a node keeps for backward, which notices if it is overwritten in the meantime.
class SavedTensor {
 public:
  explicit SavedTensor(const Tensor& input) : tensor_(input), version_(input.version().get()) {
    require(!input.impl()->is_inference,
            "Inference tensors cannot be saved for backward; clone() this one outside inference_mode");
  }
  // A node's own output is saved without its history, which would be a cycle.
  SavedTensor(const Tensor& output, uint32_t slot)
      : tensor_(make_alias(output)), version_(output.version().get()), output_slot_(static_cast<int32_t>(slot)) {}

  // Hands the tensor to the thread's SaveHook. The hook may raise, so this comes when the graph is whole.
  void pack();
  // Without `with_history` the result may have none.
  Tensor unpack(Node& owner, bool with_history) const;
  void release() {
    tensor_ = Tensor();
    packed_ = {};
  }
  void visit(ReferenceVisitor& visitor) const {
    visitor.tensor(tensor_);
    visitor.shared(packed_.get());
  }

 private:
  Tensor unpack_hooked(Node& owner, bool with_history) const;
  Tensor as_output(const Tensor& elements, Node& owner) const;

  Tensor tensor_;  // once packed, kept only to check its version
  Ref<PackedTensor> packed_;
  uint32_t version_;
  int32_t output_slot_ = -1;
};

}  // namespace eagerly::autograd
