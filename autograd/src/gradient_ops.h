// The few ops that autograd itself calls. They record when gradients are on.
#pragma once

#include "eagerly/autograd/node.h"

namespace eagerly::autograd {

Tensor filled(IntList shape, double value, DType dtype, Device device);
inline Tensor zeros(const OutputSpec& spec) { return filled(spec.shape, 0, spec.dtype, spec.device); }
Tensor add(const Tensor& a, const Tensor& b);
void add_in_place(const Tensor& total, const Tensor& addend);
Tensor sum_to_size(const Tensor& tensor, IntList shape);
// The values of `tensor`, with a history that gives `other` a gradient of zeros.
Tensor depending_on(const Tensor& tensor, const Tensor& other);
Tensor clone(const Tensor& tensor);
Tensor whole_view(const Tensor& tensor);
void assign(const Tensor& destination, const Tensor& source);
void zero(const Tensor& tensor);

}  // namespace eagerly::autograd
