#include <cmath>

#include "checks.h"
#include "dtype_limits.h"

namespace eagerly::ops {
namespace {

DType dtype_with(DType dtype, const Operand& number) {
  if (!number.is_number()) return dtype;
  const DType natural = number.scalar().natural_dtype();
  return can_cast(natural, dtype) ? dtype : natural;
}

// A bound that is absent, or lies beyond the dtype's range on its own side, limits nothing.
Operand bound_in(DType dtype, const Operand& bound, bool is_upper) {
  const bool is_idle = bound.is_none() || (!bound.scalar().fits(dtype) && (bound.scalar().real() > 0) == is_upper);
  return is_idle ? Operand(limit_of(dtype, is_upper)) : bound;
}

Tensor as_tensor(const Operand& bound, const Tensor& input) {
  return bound.is_tensor() ? bound.tensor()
                           : full({}, bound.scalar(), dtype_with(input.dtype(), bound), input.device());
}

}  // namespace

Tensor clamp_composite(const Tensor& input, Operand min, Operand max) {
  require(!min.is_none() || !max.is_none(), "clamp: At least one of 'min' or 'max' must not be None");
  if (min.is_tensor() || max.is_tensor()) {
    const Tensor raised = min.is_none() ? input : maximum(input, as_tensor(min, input));
    return max.is_none() ? raised : minimum(raised, as_tensor(max, raised));
  }
  const DType dtype = dtype_with(dtype_with(input.dtype(), min), max);
  return _clamp(input, bound_in(dtype, min, /*is_upper=*/false), bound_in(dtype, max, /*is_upper=*/true));
}

}  // namespace eagerly::ops
