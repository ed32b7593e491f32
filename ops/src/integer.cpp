#include "eagerly/ops/families/integer.h"

#include "checks.h"
#include "eagerly/dispatch/copy.h"

namespace eagerly::ops {

TensorSpec gcd_shape(const Tensor& input, const Tensor& other) {
  if (is_floating(other.dtype())) fail_on_dtype(schema::gcd, other.dtype());
  Shape shape(input.shape());
  broadcast_with("gcd", shape, other.shape());
  const std::array operands{Value(input), Value(other)};
  return {shape, ElementwisePlan(schema::mul, operands.data()).result};
}

// Euclid's algorithm. Each remainder is smaller than its divisor whatever their signs, so only the end needs `abs`.
Tensor gcd_composite(const Tensor& input, const Tensor& other) {
  const TensorSpec spec = gcd_shape(input, other);
  Tensor larger = expand(convert(input, spec.dtype), spec.shape);
  Tensor smaller = convert(other, spec.dtype);
  for (Tensor is_open = ne(smaller, 0); item(any(is_open)).integer() != 0; is_open = ne(smaller, 0)) {
    Tensor rest = remainder(larger, where(is_open, smaller, 1));
    larger = where(is_open, smaller, larger);
    smaller = std::move(rest);
  }
  return abs(larger);
}

Tensor lcm_composite(const Tensor& input, const Tensor& other) {
  const Tensor divisor = gcd(input, other);
  const DType dtype = divisor.dtype();
  return abs(floor_divide(convert(input, dtype), where(eq(divisor, 0), 1, divisor)) * convert(other, dtype));
}

}  // namespace eagerly::ops
