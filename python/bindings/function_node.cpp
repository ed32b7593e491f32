#include "function_node.h"

#include "tensor_object.h"

namespace eagerly::python {
namespace {

// With an undefined tensor for each item that is something else.
std::vector<Tensor> tensors_among(PyObject* tuple) {
  std::vector<Tensor> tensors(checked(PyTuple_Size(tuple)));
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (PyObject* item = PyTuple_GET_ITEM(tuple, i); is_tensor(item)) tensors[i] = unwrap(item);
  }
  return tensors;
}

}  // namespace

Object FunctionNode::forward(PyObject* arguments) {
  const std::vector<Tensor> inputs = tensors_among(arguments);
  connect(inputs);
  for (const Tensor& input : inputs) is_tensor_input_.push_back(input.defined());
  const Object needed = tuple_of(edges, [](const autograd::Edge& edge) { return from_bool(static_cast<bool>(edge)); });
  const Object report = [&] {
    const ScopedMode no_grad(kNoGrad, true);
    return Object::steal(PyObject_CallMethod(context_.get(), "_run_forward", "OO", arguments, needed.get()));
  }();
  PyObject* returned = nullptr;
  PyObject* saved = nullptr;
  PyObject* dirty = nullptr;
  PyObject* constant = nullptr;
  if (PyArg_ParseTuple(report.get(), "OOOO", &returned, &saved, &dirty, &constant) == 0) throw PythonError();
  const std::vector<Tensor> results =
      adopt({inputs, tensors_among(returned), tensors_among(saved), tensors_among(dirty), tensors_among(constant)});
  return tuple_of(results, [returned, index = results.data()](const Tensor& result) {
    return result.defined() ? wrap(result) : Object::borrow(PyTuple_GET_ITEM(returned, &result - index));
  });
}

void FunctionNode::apply(std::span<Tensor> grads, std::span<const bool> /*wanted*/, std::span<Tensor> out) {
  const bool materializes = attribute(context_.get(), "_materialize_grads").get() == Py_True;
  std::vector<Tensor> given;
  for (size_t i = 0; i < slots().size(); ++i) {
    given.push_back(slots()[i] ? grads[slots()[i].value_or(0)] : Tensor());
    if (materializes && !given.back().defined()) given.back() = zero_grad(i);
  }
  const Object returned = Object::steal(PyObject_CallMethod(
      context_.get(), "_run_backward", "OO", tuple_of(unpack_saved(), wrap).get(), tuple_of(given, wrap).get()));
  // Surplus Nones are allowed, for optional arguments that this call did not pass.
  const auto count = static_cast<size_t>(checked(PyTuple_Size(returned.get())));
  bool has_right_count = count >= out.size();
  for (size_t i = out.size(); i < count; ++i)
    has_right_count = has_right_count && PyTuple_GET_ITEM(returned.get(), i) == Py_None;
  require(has_right_count, "function {} returned an incorrect number of gradients (expected {}, got {})", name_,
          out.size(), count);
  for (size_t i = 0; i < out.size(); ++i) {
    PyObject* grad = PyTuple_GET_ITEM(returned.get(), i);
    if (grad == Py_None) continue;
    require(is_tensor_input_[i],
            "function {} returned a gradient other than None at position {}, but that input was no tensor", name_,
            i + 1);
    require(is_tensor(grad), "function {} must return tensors or None, but returned a {}", name_, type_name(grad));
    out[i] = unwrap(grad);
  }
}

void FunctionNode::visit_references(ReferenceVisitor& visitor) const {
  CustomNode::visit_references(visitor);
  visitor.object(context_.get());
}

void FunctionNode::drop_references() {
  CustomNode::drop_references();
  context_ = Object::none();
}

Object FunctionNode::context_attribute(PyObject* name) {
  if (utf8(name) == "saved_tensors") return tuple_of(unpack_saved(), wrap);
  return Object::steal(PyObject_GetAttr(context_.get(), name));
}

}  // namespace eagerly::python
