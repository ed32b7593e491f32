#include "function_node.h"

#include "eagerly/autograd/custom_node.h"
#include "eagerly/autograd/history.h"
#include "graph_objects.h"
#include "stack_room.h"
#include "tensor_object.h"

namespace eagerly::python {
namespace {

using Tensors = SmallVector<Tensor, 4>;

PyTypeObject* function_node_type = nullptr;

// With an undefined tensor for each item that is something else.
Tensors tensors_among(PyObject* tuple) {
  Tensors tensors(checked(PyTuple_Size(tuple)));
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (PyObject* item = PyTuple_GET_ITEM(tuple, i); is_tensor(item)) tensors[i] = unwrap(item);
  }
  return tensors;
}

PyObject* interned(const char* name) { return Object::steal(PyUnicode_InternFromString(name)).release(); }

// A Function's backward that this thread is in. It unpacks the saved tensors once, however often they are read.
struct RunningBackward {
  explicit RunningBackward(const autograd::Node& running) : node(&running), outer(std::exchange(innermost, this)) {}
  ~RunningBackward() { innermost = outer; }
  RunningBackward(const RunningBackward&) = delete;
  RunningBackward& operator=(const RunningBackward&) = delete;

  static inline constinit thread_local RunningBackward* innermost = nullptr;

  const autograd::Node* node;
  RunningBackward* outer;
  Object saved;
};

class FunctionNode final : public autograd::CustomNode {
 public:
  std::string name() const override { return type_name(context()); }

  Object forward(PyObject* arguments) {
    static PyObject* const run_forward = interned("_run_forward");
    const Tensors inputs = tensors_among(arguments);
    connect(inputs);
    for (const Tensor& input : inputs) is_tensor_input_.push_back(input.defined());
    const Object needed = tuple_of(
        inputs, [](const Tensor& input) { return from_bool(input.defined() && autograd::requires_grad(input)); });
    const Object report = [&] {
      const ScopedMode no_grad(kNoGrad, true);
      return call_python(PyObject_CallMethodObjArgs, context(), run_forward, arguments, needed.get(), nullptr);
    }();
    PyObject* returned = nullptr;
    PyObject* saved = nullptr;
    PyObject* dirty = nullptr;
    PyObject* constant = nullptr;
    if (PyArg_UnpackTuple(report.get(), "_run_forward", 4, 4, &returned, &saved, &dirty, &constant) == 0) {
      throw PythonError();
    }
    const bool is_single = !PyTuple_Check(returned);
    const Object given = is_single ? Object::steal(PyTuple_Pack(1, returned)) : Object::borrow(returned);
    const std::vector<Tensor> results = adopt(
        {inputs, tensors_among(given.get()), tensors_among(saved), tensors_among(dirty), tensors_among(constant)});
    const auto as_returned = [&](const Tensor& result) {
      return result.defined() ? wrap(result) : Object::borrow(PyTuple_GET_ITEM(given.get(), &result - results.data()));
    };
    return is_single ? as_returned(results[0]) : tuple_of(results, as_returned);
  }

  void apply(std::span<Tensor> grads, std::span<const bool> /*wanted*/, std::span<Tensor> out) override {
    static PyObject* const materialize_grads = interned("_materialize_grads");
    static PyObject* const run_backward = interned("_run_backward");
    if (call_python(PyObject_GetAttr, context(), materialize_grads).get() == Py_True) materialize(grads);
    const RunningBackward running(*this);
    take_gradients(call_python(PyObject_CallMethodOneArg, context(), run_backward, tuple_of(grads, wrap).get()), out);
  }

  Object saved_tensors() {
    RunningBackward* running = RunningBackward::innermost;
    if (running == nullptr || running->node != this) return tuple_of(unpack_saved(), wrap);
    if (!running->saved) running->saved = tuple_of(unpack_saved(), wrap);
    return running->saved;
  }

 private:
  PyObject* context() const { return static_cast<PyObject*>(wrapper); }

  // Backward returns a value for each argument, and there is an edge for each that is a tensor.
  void take_gradients(const Object& returned, std::span<Tensor> out) const {
    const auto count = static_cast<size_t>(checked(PyTuple_Size(returned.get())));
    const size_t expected = is_tensor_input_.size();
    // Surplus Nones are allowed, for optional arguments that this call did not pass.
    bool has_right_count = count >= expected;
    for (size_t i = expected; i < count; ++i) {
      has_right_count = has_right_count && PyTuple_GET_ITEM(returned.get(), i) == Py_None;
    }
    const char* name = type_name(context());
    require(has_right_count, "function {} returned an incorrect number of gradients (expected {}, got {})", name,
            expected, count);
    for (size_t i = 0, edge = 0; i < expected; edge += is_tensor_input_[i++] ? 1 : 0) {
      PyObject* grad = PyTuple_GET_ITEM(returned.get(), i);
      if (grad == Py_None) continue;
      require(is_tensor_input_[i],
              "function {} returned a gradient other than None at position {}, but that input was no tensor", name,
              i + 1);
      require(is_tensor(grad), "function {} must return tensors or None, but returned a {}", name, type_name(grad));
      if (edge < out.size()) out[edge] = unwrap(grad);
    }
  }

  SmallVector<bool, 8> is_tensor_input_;
};

PyObject* saved_tensors(PyObject* self, void* /*closure*/) {
  return guarded([&] { return contents<FunctionNode>(self).saved_tensors(); });
}

}  // namespace

Object apply_function(PyObject* context_type, PyObject* arguments) {
  auto* type = reinterpret_cast<PyTypeObject*>(context_type);
  if (!PyType_Check(context_type) || PyType_IsSubtype(type, function_node_type) == 0 || !PyTuple_Check(arguments)) {
    fail(ErrorKind::kType, "apply_function takes a subclass of FunctionNode and a tuple");
  }
  require_stack_room();
  const Object context = wrap_shared(type, make_ref<FunctionNode>());
  return contents<FunctionNode>(context.get()).forward(arguments);
}

void add_function_node_type(PyObject* module) {
  static PyGetSetDef attributes[] = {
      {"saved_tensors", saved_tensors, nullptr, "What forward gave to `save_for_backward`.", nullptr}, {}};
  function_node_type = make_node_type("eagerly._C.FunctionNode", attributes);
  checked(PyModule_AddType(module, function_node_type));
}

}  // namespace eagerly::python
