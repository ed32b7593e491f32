// Scopes that change a thread's modes or hooks. Python raises KeyboardInterrupt between any two calls of its own, so
// written in Python they could be left half entered or half exited, and the thread changed for good.
#include <array>

#include "autograd_functions.h"
#include "eagerly/autograd/saved_tensor.h"
#include "hook_objects.h"
#include "stack_room.h"

namespace eagerly::python {
namespace {

PyObject* modes_name = nullptr;
PyObject* earlier_name = nullptr;

// The pair of grad mode and inference mode, in which None for the second leaves that alone.
struct GradModes {
  explicit GradModes(PyObject* pair) {
    if (!PyTuple_Check(pair) || PyTuple_GET_SIZE(pair) < 2) fail(ErrorKind::kType, "expected a pair of modes");
    PyObject* inference = PyTuple_GET_ITEM(pair, 1);
    mask = inference == Py_None ? kNoGrad : kNoGrad | kInference;
    bits = (as_mode(PyTuple_GET_ITEM(pair, 0)) ? 0U : kNoGrad) |
           (inference != Py_None && as_mode(inference) ? kInference : 0U);
  }

  void set() const { this_thread.modes = (this_thread.modes & ~mask) | bits; }
  // The same modes, as the thread has them now.
  GradModes current() const {
    GradModes found = *this;
    found.bits = this_thread.modes & mask;
    return found;
  }

  uint32_t mask;
  uint32_t bits;
};

// One object may be entered again, so `_earlier` is a chain: a pair of modes, followed by the chain before it.
PyObject* enter_modes(PyObject* self, PyObject* /*unused*/) {
  return guarded([&] {
    const GradModes wanted(call_python(PyObject_GetAttr, self, modes_name).get());
    const Object grad = from_bool((this_thread.modes & kNoGrad) == 0);
    const Object inference =
        (wanted.mask & kInference) != 0 ? from_bool((this_thread.modes & kInference) != 0) : Object::none();
    const Object before = call_python(PyObject_GetAttr, self, earlier_name);
    const Object chain = Object::steal(PyTuple_Pack(3, grad.get(), inference.get(), before.get()));
    checked(parking_at_exit([&] { return PyObject_SetAttr(self, earlier_name, chain.get()); }));
    wanted.set();
    return Object::none();
  });
}

PyObject* exit_modes(PyObject* self, PyObject* const* /*args*/, Py_ssize_t /*count*/) {
  return guarded([&] {
    const Object chain = call_python(PyObject_GetAttr, self, earlier_name);
    require(PyTuple_Check(chain.get()) && PyTuple_GET_SIZE(chain.get()) == 3, "{} was exited without being entered",
            type_name(self));
    GradModes(chain.get()).set();
    checked(parking_at_exit([&] { return PyObject_SetAttr(self, earlier_name, PyTuple_GET_ITEM(chain.get(), 2)); }));
    return Object::none();
  });
}

PyObject* call_in_modes(PyObject* /*module*/, PyObject* const* args, Py_ssize_t count) {
  return guarded([&] {
    if (count != 4 || !PyTuple_Check(args[2]) || !PyDict_Check(args[3])) {
      fail(ErrorKind::kType, "call_in_modes takes the modes, a function, a tuple and a dict");
    }
    require_stack_room();
    const GradModes wanted(args[0]);
    const GradModes earlier = wanted.current();
    wanted.set();
    PyObject* result = parking_at_exit([&] { return PyObject_Call(args[1], args[2], args[3]); });
    earlier.set();
    return Object::steal(result);
  });
}

PyObject* enter_hooks(PyObject* self, PyObject* /*unused*/) {
  return guarded([&] {
    const Object pair = call_python(PyObject_CallMethod, self, "_hooks", nullptr);
    PyObject* pack = nullptr;
    PyObject* unpack = nullptr;
    if (PyArg_Parse(pair.get(), "(OO)", &pack, &unpack) == 0) throw PythonError();
    push_save_hooks(pack, unpack);
    return Object::none();
  });
}

PyObject* exit_hooks(PyObject* /*self*/, PyObject* const* /*args*/, Py_ssize_t /*count*/) {
  return guarded([] {
    autograd::SaveHook::pop();
    return Object::none();
  });
}

template <auto kEnter, auto kExit>
void add_scope_type(PyObject* module, const char* name) {
  static std::array<PyMethodDef, 3> methods = {method_def("__enter__", kEnter, METH_NOARGS, nullptr),
                                               method_def("__exit__", kExit, METH_FASTCALL, nullptr), PyMethodDef{}};
  std::array slots = {type_slot(Py_tp_methods, methods.data()), PyType_Slot{}};
  make_type(module, name, sizeof(PyObject), Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data());
}

}  // namespace

void add_scope_types(PyObject* module) {
  modes_name = Object::steal(PyUnicode_InternFromString("_modes")).release();
  earlier_name = Object::steal(PyUnicode_InternFromString("_earlier")).release();
  add_scope_type<enter_modes, exit_modes>(module, "eagerly._C.ModeScope");
  add_scope_type<enter_hooks, exit_hooks>(module, "eagerly._C.SaveHookScope");
  static std::array<PyMethodDef, 2> functions = {method_def("call_in_modes", call_in_modes, METH_FASTCALL, nullptr),
                                                 PyMethodDef{}};
  checked(PyModule_AddFunctions(module, functions.data()));
}

}  // namespace eagerly::python
