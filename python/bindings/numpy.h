// Exchange with NumPy, through protocols alone: nothing here imports it or needs its headers.
#pragma once

#include "tensor_object.h"

namespace eagerly::python {

bool is_numpy_array(PyObject* object);
bool is_numpy_scalar(PyObject* object);

// A tensor over the array's own memory.
Tensor share_array(PyObject* array);
// The same for an array or a scalar, but over a copy where the layout cannot be shared.
Tensor readable_array(PyObject* array);

// The tensor's `__array_interface__`, and an object that keeps its memory in place.
std::pair<Object, Object> export_memory(const Tensor& tensor);

}  // namespace eagerly::python
