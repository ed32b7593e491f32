// PyTorch's old constructors, which take nothing, sizes, a sequence of data, or a tensor.
#pragma once

#include "tensor_object.h"

namespace eagerly::python {

// `Tensor(...)`, which keeps the dtype of a tensor and gives everything else the default one.
Tensor construct_tensor(PyObject* args, PyObject* keywords);
// `Tensor.new`.
PyMethodDef new_method();

}  // namespace eagerly::python
