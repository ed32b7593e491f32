#include "module_base.h"

#include <algorithm>
#include <array>

#include "stack_room.h"

namespace eagerly::python {
namespace {

PyObject* is_hooked_name = nullptr;
PyObject* forward_name = nullptr;
PyObject* call_with_hooks_name = nullptr;

PyObject* call_module(PyObject* self, PyObject* args, PyObject* keywords) {
  return guarded([&] {
    require_stack_room();
    const bool is_hooked = call_python(PyObject_GetAttr, self, is_hooked_name).get() != Py_False;
    PyObject* name = is_hooked ? call_with_hooks_name : forward_name;
    std::array<PyObject*, 8> stack;
    const Py_ssize_t count = PyTuple_GET_SIZE(args);
    if (keywords != nullptr || count >= std::ssize(stack)) {
      return call_python(PyObject_Call, call_python(PyObject_GetAttr, self, name).get(), args, keywords);
    }
    // This way makes no bound method.
    stack[0] = self;
    std::copy_n(PySequence_Fast_ITEMS(args), count, stack.begin() + 1);
    return call_python(PyObject_VectorcallMethod, name, stack.data(), count + 1, nullptr);
  });
}

}  // namespace

void add_module_base(PyObject* module) {
  is_hooked_name = Object::steal(PyUnicode_InternFromString("_is_hooked")).release();
  forward_name = Object::steal(PyUnicode_InternFromString("forward")).release();
  call_with_hooks_name = Object::steal(PyUnicode_InternFromString("_call_with_hooks")).release();
  std::array slots = {type_slot(Py_tp_call, call_module), PyType_Slot{}};
  make_type(module, "eagerly._C.ModuleBase", sizeof(PyObject), Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data());
}

}  // namespace eagerly::python
