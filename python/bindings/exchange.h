// Sharing memory with other libraries, and copying it as a whole. Each table ends in an empty row.
#pragma once

#include "tensor_object.h"

namespace eagerly::python {

PyMethodDef* dlpack_functions();
PyMethodDef* buffer_functions();

}  // namespace eagerly::python
