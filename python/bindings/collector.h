// Lets Python's collector see through the autograd graph.
//
// Each C++ reference to a wrapped object counts as a reference to its wrapper, so a holder reports it as one. An object
// without a wrapper is looked into if it has a single owner, on whose behalf its references are then reported. Before a
// full collection, every object that has several owners is given a wrapper, which makes the picture complete.
#pragma once

#include "tensor_object.h"

namespace eagerly::python {

// For the `tp_traverse` of a wrapper.
int traverse_from(const TensorImpl& tensor, visitproc visit, void* argument);
int traverse_from(const Shared& shared, visitproc visit, void* argument);

void install_collector_callback();

}  // namespace eagerly::python
