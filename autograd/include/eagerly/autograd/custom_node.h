#pragma once

#include <optional>
#include <vector>

#include "eagerly/autograd/saved_tensor.h"

namespace eagerly::autograd {

// What a user-written forward did, with gradients off. An undefined tensor stands for any value that is no tensor.
struct CustomCall {
  TensorList inputs;
  TensorList outputs;
  TensorList saved;
  TensorList dirty;  // the inputs that it changed in place
  TensorList non_differentiable;
};

// The base of nodes whose backward the user writes.
class CustomNode : public Node {
 public:
  // Comes before forward, which may change its inputs.
  void connect(TensorList inputs);
  // Returns the outputs with their history.
  std::vector<Tensor> adopt(const CustomCall& call);

  void release_saved() override;
  void visit_references(ReferenceVisitor& visitor) const override;

 protected:
  std::vector<Tensor> unpack_saved();
  // The node's output slot for each of forward's outputs, if it has one.
  const std::vector<std::optional<uint32_t>>& slots() const { return slots_; }
  // Zeros in place of the gradient that forward's output number `index` did not get; undefined if that is no tensor.
  Tensor zero_grad(size_t index) const;

 private:
  Tensor adopt_output(const Tensor& output, const CustomCall& call, bool is_recorded);

  std::vector<std::optional<SavedTensor>> saved_;
  std::vector<std::optional<uint32_t>> slots_;
};

}  // namespace eagerly::autograd
