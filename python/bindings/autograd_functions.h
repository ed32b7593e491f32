#pragma once

#include "object.h"

namespace eagerly::python {

// The module's functions for grad mode, backward and `autograd.Function`. They run in every training step, so they use
// the CPython API directly.
void add_autograd_functions(PyObject* module);

}  // namespace eagerly::python
