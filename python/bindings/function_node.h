#pragma once

#include "eagerly/autograd/custom_node.h"
#include "object.h"

namespace eagerly::python {

// The node of an `autograd.Function`. The ctx is a FunctionCtx, whose private methods run the user's code.
class FunctionNode final : public autograd::CustomNode {
 public:
  FunctionNode(std::string name, PyObject* context) : name_(std::move(name)), context_(Object::borrow(context)) {}

  // Runs forward on a tuple of arguments, and returns the tuple of its outputs, with their history.
  Object forward(PyObject* arguments);

  std::string name() const override { return name_; }
  void apply(std::span<Tensor> grads, std::span<const bool> wanted, std::span<Tensor> out) override;
  void visit_references(ReferenceVisitor& visitor) const override;
  void drop_references() override;

  Object context_attribute(PyObject* name);

 private:
  std::string name_;
  Object context_;
  std::vector<bool> is_tensor_input_;
};

}  // namespace eagerly::python
