// Arithmetic on tensors, spelled with operators.
#pragma once

#include "eagerly/ops/families/arithmetic.h"

namespace eagerly {

inline Tensor operator-(const Tensor& a) { return ops::neg(a); }
inline Tensor operator+(const Tensor& a, Operand b) { return ops::add(a, b); }
inline Tensor operator-(const Tensor& a, Operand b) { return ops::sub(a, b); }
inline Tensor operator*(const Tensor& a, Operand b) { return ops::mul(a, b); }
inline Tensor operator/(const Tensor& a, Operand b) { return ops::div(a, b); }

namespace ops {

// `grad * factor`, which is free for the usual factor of one.
inline Tensor scaled(const Tensor& grad, Scalar factor) { return factor.real() == 1 ? grad : mul(grad, factor); }

}  // namespace ops
}  // namespace eagerly
