#include "eagerly/ops/families/rounding.h"

#include <cmath>

#include "checks.h"
#include "float_limits.h"

namespace eagerly::ops {
namespace {

bool holds_floats(const Operand& operand) {
  return operand.is_tensor() ? is_floating(operand.tensor().dtype()) : operand.scalar().is_floating();
}

}  // namespace

Tensor round_decimals_composite(const Tensor& input, int64_t decimals) {
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return decimals < 0 ? round(input / scale) * scale : round(input * scale) / scale;
}

Tensor div_rounded_composite(Operand input, Operand other, std::optional<std::string_view> rounding_mode) {
  if (!rounding_mode) return div(input, other);
  if (rounding_mode == "floor") return floor_divide(input, other);
  require(rounding_mode == "trunc", "div: expected rounding_mode to be one of None, 'trunc' or 'floor', got '{}'",
          *rounding_mode);
  if (holds_floats(input) || holds_floats(other)) return _truncated_quotient(input, other);
  const Tensor below = floor_divide(input, other);
  return below + bitwise_and(lt(below, 0), ne(remainder(input, other), 0));
}

std::array<Tensor, 2> frexp_composite(const Tensor& input) {
  const Tensor exponent = _exponent(input);
  return {ldexp(input, -exponent), convert(exponent, DType::kInt32)};
}

Tensor nextafter_composite(const Tensor& input, const Tensor& other) {
  const std::array operands{Value(input), Value(other)};
  const FloatLimits limits = float_limits(ElementwisePlan(schema::mul, operands.data()).compute);
  return _nextafter(input, other, limits.epsilon, limits.smallest, limits.largest);
}

}  // namespace eagerly::ops
