#include "autograd_functions.h"

#include "eagerly/autograd/engine.h"
#include "eagerly/autograd/history.h"
#include "function_node.h"
#include "tensor_object.h"

namespace eagerly::python {
namespace {

SmallVector<Tensor, 4> tensors_in(PyObject* tuple, const char* what, bool allows_none) {
  SmallVector<Tensor, 4> tensors;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); ++i) {
    PyObject* item = PyTuple_GET_ITEM(tuple, i);
    tensors.push_back(allows_none && item == Py_None ? Tensor() : expect_tensor(item, what));
  }
  return tensors;
}

PyObject* is_grad_enabled(PyObject* /*module*/, PyObject* /*unused*/) {
  return from_bool(autograd::is_grad_enabled()).release();
}

PyObject* swap_grad_enabled(PyObject* /*module*/, PyObject* mode) {
  return guarded([&] {
    if (!PyBool_Check(mode)) fail(ErrorKind::kType, "set_grad_enabled: the mode must be bool, not {}", type_name(mode));
    const bool earlier = autograd::is_grad_enabled();
    ScopedMode::set(kNoGrad, mode == Py_False);
    return from_bool(earlier);
  });
}

PyObject* run_backward(PyObject* /*module*/, PyObject* args) {
  return guarded([&] {
    PyObject* roots = nullptr;
    PyObject* grads = nullptr;
    PyObject* inputs = nullptr;
    int retain_graph = 0;
    int create_graph = 0;
    int accumulates = 0;
    if (PyArg_ParseTuple(args, "O!O!O!ppp", &PyTuple_Type, &roots, &PyTuple_Type, &grads, &PyTuple_Type, &inputs,
                         &retain_graph, &create_graph, &accumulates) == 0) {
      throw PythonError();
    }
    const auto root_tensors = tensors_in(roots, "each output to differentiate", /*allows_none=*/false);
    const auto grad_tensors = tensors_in(grads, "each gradient", /*allows_none=*/true);
    const auto input_tensors = tensors_in(inputs, "each input", /*allows_none=*/false);
    const autograd::BackwardOptions options{retain_graph != 0, create_graph != 0};
    if (accumulates == 0) return tuple_of(autograd::grad(root_tensors, grad_tensors, input_tensors, options), wrap);
    autograd::backward(root_tensors, grad_tensors, options, input_tensors);
    return Object::none();
  });
}

PyObject* apply_function(PyObject* /*module*/, PyObject* args) {
  return guarded([&] {
    const char* name = nullptr;
    PyObject* context = nullptr;
    PyObject* arguments = nullptr;
    if (PyArg_ParseTuple(args, "sOO!", &name, &context, &PyTuple_Type, &arguments) == 0) throw PythonError();
    return make_ref<FunctionNode>(name, context)->forward(arguments);
  });
}

}  // namespace

void add_autograd_functions(PyObject* module) {
  static PyMethodDef functions[] = {
      {"is_grad_enabled", is_grad_enabled, METH_NOARGS, "Whether this thread records ops for backward."},
      {"swap_grad_enabled", swap_grad_enabled, METH_O, "Sets this thread's grad mode, and returns the earlier one."},
      {"run_backward", run_backward, METH_VARARGS, nullptr},
      {"apply_function", apply_function, METH_VARARGS, nullptr},
      {},
  };
  checked(PyModule_AddFunctions(module, functions));
}

}  // namespace eagerly::python
