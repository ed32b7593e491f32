// The Python wrappers of nodes and hooks.
#pragma once

#include "eagerly/autograd/node.h"
#include "object.h"

namespace eagerly::python {

// None for null.
Object wrap_node(autograd::Node* node);
// Null for an object of another type.
autograd::Node* unwrap_node(PyObject* object);

// Returns the handle that removes the hook.
Object add_tensor_hook(const Tensor& tensor, PyObject* function);

void add_graph_types(PyObject* module);

}  // namespace eagerly::python
