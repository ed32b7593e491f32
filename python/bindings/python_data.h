// Between tensors and nested Python sequences.
#pragma once

#include <optional>

#include "tensor_object.h"

namespace eagerly::python {

// A copy without history of a number, a nested sequence, an array or a tensor.
Tensor tensor_from_data(PyObject* data, std::optional<DType> dtype, std::optional<Device> device);
Object to_list(const Tensor& tensor);

// `eagerly.tensor`.
PyMethodDef tensor_function();

}  // namespace eagerly::python
