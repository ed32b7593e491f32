// Changing in place which elements a tensor has, or how they are arranged. `op` names the caller in errors.
#pragma once

#include <functional>

#include "eagerly/dispatch/tensor.h"

namespace eagerly::autograd {

// Makes the tensor what `make_view` returns, which is a view of it.
void become_view(const char* op, const Tensor& tensor, const std::function<Tensor()>& make_view);
// Makes the tensor contiguous in `shape`, from its present offset. Elements beyond the old storage are uninitialised.
void resize(const char* op, const Tensor& tensor, IntList shape);
// Makes the tensor share the elements of `source`. No gradient passes through this.
void share_elements(const char* op, const Tensor& tensor, const Tensor& source);

}  // namespace eagerly::autograd
