#pragma once

#include "object.h"

namespace eagerly::python {

// The base of nn.Module, which gives it a call without a Python frame.
void add_module_base(PyObject* module);

}  // namespace eagerly::python
