// The Python Tensor: a wrapper in the sense of `Counted`.
#pragma once

#include <vector>

#include "eagerly/dispatch/tensor.h"
#include "object.h"

namespace eagerly::python {

struct TensorObject {
  PyObject ob_base;
  Tensor tensor;
  PyObject* dict;
  PyObject* weak_references;
};

extern PyTypeObject* tensor_type;

inline bool is_tensor(PyObject* object) {
  if (Py_IS_TYPE(object, tensor_type)) [[likely]] {
    return true;
  }
  // Every subclass is a heap type, which numbers and the built-in containers are not.
  return (Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0 && PyType_IsSubtype(Py_TYPE(object), tensor_type) != 0;
}

// The object must be a tensor.
inline const Tensor& unwrap(PyObject* object) { return reinterpret_cast<TensorObject*>(object)->tensor; }
// Raises a TypeError that names `what` otherwise.
const Tensor& expect_tensor(PyObject* object, const char* what);

// The tensor's one Python object, or None if it is undefined.
Object wrap(Tensor tensor);
// Makes an existing object the wrapper of `value`'s data and history, which whoever else holds its old tensor does not
// see.
void rebind(PyObject* object, const Tensor& value);

void add_tensor_type(PyObject* module);

// The parts of the type.
PyGetSetDef* tensor_attributes();
PyMethodDef* tensor_methods();
std::vector<PyType_Slot> protocol_slots();
PyObject* tensor_getitem(PyObject* self, PyObject* index);
int tensor_setitem(PyObject* self, PyObject* index, PyObject* value);

}  // namespace eagerly::python
