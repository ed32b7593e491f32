#include "autograd_functions.h"
#include "eagerly/autograd/anomaly.h"
#include "eagerly/autograd/engine.h"
#include "eagerly/autograd/saved_tensor.h"
#include "graph_objects.h"
#include "hook_objects.h"

namespace eagerly::python {
namespace {

bool as_mode(PyObject* mode) {
  if (!PyBool_Check(mode)) fail(ErrorKind::kType, "the mode must be bool, not {}", type_name(mode));
  return mode == Py_True;
}

// Python's True stands for the mode's bit being `kWhenSet`.
template <Mode kMode, bool kWhenSet = true>
PyObject* is_on(PyObject* /*module*/, PyObject* /*unused*/) {
  return from_bool(((this_thread.modes & kMode) != 0) == kWhenSet).release();
}

template <Mode kMode, bool kWhenSet = true>
PyObject* swap_mode(PyObject* module, PyObject* mode) {
  return guarded([&] {
    Object earlier = Object::steal(is_on<kMode, kWhenSet>(module, nullptr));
    ScopedMode::set(kMode, as_mode(mode) == kWhenSet);
    return earlier;
  });
}

PyObject* checks_nan(PyObject* /*module*/, PyObject* /*unused*/) { return from_bool(autograd::checks_nan()).release(); }

PyObject* set_anomaly_detection(PyObject* /*module*/, PyObject* args) {
  int mode = 0;
  int check_nan = 0;
  if (PyArg_ParseTuple(args, "pp", &mode, &check_nan) == 0) return nullptr;
  ScopedMode::set(kAnomaly, mode != 0);
  autograd::set_checks_nan(check_nan != 0);
  Py_RETURN_NONE;
}

PyObject* push_hooks(PyObject* /*module*/, PyObject* args) {
  return guarded([&] {
    PyObject* pack = nullptr;
    PyObject* unpack = nullptr;
    if (PyArg_ParseTuple(args, "OO", &pack, &unpack) == 0) throw PythonError();
    push_save_hooks(pack, unpack);
    return Object::none();
  });
}

PyObject* pop_hooks(PyObject* /*module*/, PyObject* /*unused*/) {
  return guarded([] {
    autograd::SaveHook::pop();
    return Object::none();
  });
}

Object call_anomaly_module(const char* function, autograd::Node* node) {
  const Object module = Object::steal(Py_XNewRef(PyImport_AddModule("eagerly.autograd.anomaly_mode")));
  return Object::steal(PyObject_CallOneArg(attribute(module.get(), function).get(), wrap_node(node).get()));
}

Ref<Shared> capture_origin() {
  const autograd::RunningPass* pass = autograd::RunningPass::current();
  return make_ref<NodeMetadata>(call_anomaly_module("_capture_origin", pass != nullptr ? pass->node() : nullptr));
}

// Whatever happens here, the failure that is being reported stays the one that is raised.
void report_origin(autograd::Node& node) {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  if (guarded_status([&] { call_anomaly_module("_report_origin", &node); }) < 0) PyErr_WriteUnraisable(nullptr);
  PyErr_Restore(type, value, traceback);
}

}  // namespace

void add_mode_functions(PyObject* module) {
  static PyMethodDef functions[] = {
      {"is_grad_enabled", is_on<kNoGrad, false>, METH_NOARGS, "Whether this thread records ops for backward."},
      {"swap_grad_enabled", swap_mode<kNoGrad, false>, METH_O,
       "Sets this thread's grad mode, and returns the earlier one."},
      {"is_inference_mode_enabled", is_on<kInference>, METH_NOARGS, "Whether this thread is in `inference_mode`."},
      {"swap_inference_mode", swap_mode<kInference>, METH_O, nullptr},
      {"is_anomaly_enabled", is_on<kAnomaly>, METH_NOARGS, "Whether this thread detects anomalies."},
      {"is_anomaly_check_nan_enabled", checks_nan, METH_NOARGS, "Whether a NaN gradient counts as an anomaly."},
      {"set_anomaly_detection", set_anomaly_detection, METH_VARARGS, nullptr},
      {"has_save_hooks", is_on<kSaveHooks>, METH_NOARGS, nullptr},
      {"push_save_hooks", push_hooks, METH_VARARGS, nullptr},
      {"pop_save_hooks", pop_hooks, METH_NOARGS, nullptr},
      {},
  };
  checked(PyModule_AddFunctions(module, functions));
  autograd::origin_tracer = {.capture = capture_origin, .report = report_origin};
}

}  // namespace eagerly::python
