// A method of Tensor that a pack adds. Like a built-in one, it is called without a bound object being made.
#include "pack_functions.h"
// Python.h must come first.
#include <structmember.h>

namespace eagerly::python {
namespace {

struct MethodObject {
  PyObject ob_base;
  vectorcallfunc call;
  const PackFunction* function;
};

const PackFunction& function_of(PyObject* self) { return *reinterpret_cast<MethodObject*>(self)->function; }

PyObject* call(PyObject* self, PyObject* const* args, size_t flagged_count, PyObject* keywords) {
  const PackFunction& function = function_of(self);
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  if (count == 0 || !is_tensor(args[0])) {
    return PyErr_Format(PyExc_TypeError, "Tensor.%s() must be called on a Tensor", function.name.c_str());
  }
  return call_overloads({function.name.c_str(), args[0], args + 1, count - 1, keywords}, function.overloads);
}

PyObject* bind(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr ? Py_NewRef(self) : PyMethod_New(self, instance);
}

template <std::string PackFunction::*kText>
PyObject* text(PyObject* self, void* /*closure*/) {
  return PyUnicode_FromString((function_of(self).*kText).c_str());
}

PyObject* reduce(PyObject* self, PyObject* /*unused*/) {
  return Py_BuildValue("O(Os)", PyDict_GetItemString(PyEval_GetBuiltins(), "getattr"), tensor_type,
                       function_of(self).name.c_str());
}

PyTypeObject* make_method_type(PyObject* module) {
  static std::array<PyMemberDef, 2> members = {
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(MethodObject, call), READONLY, nullptr}, {}}};
  static std::array<PyGetSetDef, 3> attributes = {{{"__name__", text<&PackFunction::name>, nullptr, nullptr, nullptr},
                                                   {"__doc__", text<&PackFunction::doc>, nullptr, nullptr, nullptr},
                                                   {}}};
  static std::array<PyMethodDef, 2> methods = {{{"__reduce__", reduce, METH_NOARGS, nullptr}, {}}};
  std::array<PyType_Slot, 6> slots = {
      type_slot(Py_tp_methods, methods.data()),   type_slot(Py_tp_call, PyVectorcall_Call),
      type_slot(Py_tp_descr_get, bind),           type_slot(Py_tp_members, members.data()),
      type_slot(Py_tp_getset, attributes.data()), PyType_Slot{}};
  constexpr unsigned kFlags = Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE |
                              Py_TPFLAGS_DISALLOW_INSTANTIATION;
  return make_type(module, "eagerly.pack_method", sizeof(MethodObject), kFlags, slots.data());
}

}  // namespace

Object make_pack_method(PyObject* module, const PackFunction& function) {
  static PyTypeObject* const type = make_method_type(module);
  Object method = Object::steal(PyType_GenericAlloc(type, 0));
  reinterpret_cast<MethodObject*>(method.get())->call = call;
  reinterpret_cast<MethodObject*>(method.get())->function = &function;
  return method;
}

}  // namespace eagerly::python
