// The node of an `autograd.Function`. Its wrapper is the ctx, whose private methods run the user's code.
#pragma once

#include "object.h"

namespace eagerly::python {

// Runs forward on a tuple of arguments with a new ctx of that type, and returns what it did, with its history.
Object apply_function(PyObject* context_type, PyObject* arguments);

void add_function_node_type(PyObject* module);

}  // namespace eagerly::python
