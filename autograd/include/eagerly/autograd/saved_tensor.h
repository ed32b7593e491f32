#pragma once

#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

// A tensor that a node keeps for backward, which notices if it is overwritten in the meantime.
class SavedTensor {
 public:
  explicit SavedTensor(const Tensor& input) : tensor_(input), version_(input.version().get()) {}
  // A node's own output is saved without its history, which would be a cycle.
  SavedTensor(const Tensor& output, uint32_t slot)
      : tensor_(make_alias(output)), version_(output.version().get()), output_slot_(static_cast<int32_t>(slot)) {}

  Tensor unpack(Node& owner) const;
  void release() { tensor_ = Tensor(); }
  void visit(ReferenceVisitor& visitor) const { visitor.tensor(tensor_); }

 private:
  Tensor tensor_;
  uint32_t version_;
  int32_t output_slot_ = -1;
};

}  // namespace eagerly::autograd
