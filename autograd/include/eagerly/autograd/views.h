// In-place writes, and how they reach the history of a view's base and of its other views.
#pragma once

#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

inline void bump_version(const Tensor& tensor) { tensor.version().set(tensor.version().get() + 1); }

// Raises for a leaf that requires grad, and for its views.
void require_no_leaf(const char* op, const Tensor& tensor);
// Raises unless a write to this tensor can be recorded.
void require_rewritable(const char* op, const Tensor& tensor);
// After a write: the tensor's elements are now output number `slot` of `node`.
void rewrite_history(const Tensor& tensor, Node& node, uint32_t slot);
// A node that derives a view from its base's present history.
Ref<Node> view_of_base_node(const Tensor& view);

}  // namespace eagerly::autograd
