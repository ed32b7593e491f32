#pragma once

#include "tensor_object.h"

namespace eagerly::python {

// The part of the Tensor type that has `to`, `float`, `is_contiguous` and the like.
PyMethodDef* conversion_methods();

}  // namespace eagerly::python
