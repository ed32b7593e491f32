// Hooks that call Python. Each `add_` function returns the handle that removes its hook.
#pragma once

#include "eagerly/autograd/hooks.h"
#include "object.h"

namespace eagerly::python {

Object add_tensor_hook(const Tensor& tensor, PyObject* function, autograd::Stage stage = autograd::Stage::kGradient);
Object add_node_hook(autograd::Node& node, PyObject* function, autograd::Stage stage);
Object add_leaf_hook(const Tensor& leaf, PyObject* function);

void push_save_hooks(PyObject* pack, PyObject* unpack);

void add_handle_type(PyObject* module);

}  // namespace eagerly::python
