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

// The base of nodes whose backward the user writes. It has an edge for each of forward's inputs that is a tensor,
// unless nothing is recorded, and an output for everything that forward returned.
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
  // Puts zeros in place of the gradients that forward's tensors did not get.
  void materialize(std::span<Tensor> grads) const;

 private:
  Tensor adopt_output(const Tensor& output, const CustomCall& call, bool is_recorded);

  std::vector<std::optional<SavedTensor>> saved_;
  SmallVector<bool, 8> is_tensor_output_;
};

}  // namespace eagerly::autograd
