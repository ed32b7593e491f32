// What the generated functions, methods and slots call.
#pragma once

#include <span>
#include <vector>

#include "arguments.h"

namespace eagerly::python {

// Calls the first overload that fits.
PyObject* call_overloads(const CallSite& site, std::span<const Overload> overloads);

// The same for a _foreach_ function, whose lists hold the arguments of several calls.
PyObject* call_foreach(const CallSite& site, std::span<const Overload> overloads);

// `right` is null for a unary operator. These return NotImplemented for an operand of another type.
PyObject* call_operator(const Op& op, PyObject* left, PyObject* right);
PyObject* call_inplace_operator(const Op& op, PyObject* left, PyObject* right);
// Also takes a NumPy array, which would otherwise be compared by identity.
PyObject* call_comparison(const Op& op, PyObject* left, PyObject* right);
using OperatorCall = PyObject* (*)(const Op& op, PyObject* left, PyObject* right);

template <const Op& kOp, OperatorCall kCall>
PyObject* unary_slot(PyObject* self) {
  return kCall(kOp, self, nullptr);
}

template <const Op& kOp, OperatorCall kCall>
PyObject* binary_slot(PyObject* left, PyObject* right) {
  return kCall(kOp, left, right);
}

template <const Op& kOp, OperatorCall kCall>
PyObject* power_slot(PyObject* left, PyObject* right, PyObject* modulus) {
  return modulus == Py_None ? kCall(kOp, left, right) : Py_NewRef(Py_NotImplemented);
}

// Generated.
PyMethodDef* c_ops_table();
PyMethodDef* function_table();
PyMethodDef* method_table();
PyMethodDef* nn_table();
PyMethodDef* linalg_table();
PyMethodDef* special_table();
std::vector<PyType_Slot> operator_slots();

}  // namespace eagerly::python
