#include "eagerly/ops/families/logarithm.h"

#include "checks.h"

namespace eagerly::ops {

Tensor logit_clamped_composite(const Tensor& input, std::optional<double> eps) {
  if (!eps || *eps < 0) return logit(input);
  // Unlike with `clamp`, an element on a bound keeps its gradient.
  const Tensor given = as_floating(input);
  return logit(where(lt(given, *eps), *eps, where(gt(given, 1 - *eps), 1 - *eps, given)));
}

Tensor float_power_composite(Operand input, Operand exponent) {
  if (!input.is_tensor() && !exponent.is_tensor()) fail(ErrorKind::kType, "float_power: one operand must be a tensor");
  if (!input.is_tensor()) return pow(input, convert(exponent.tensor(), DType::kFloat64));
  const Tensor base = convert(input.tensor(), DType::kFloat64);
  return exponent.is_tensor() ? pow(base, convert(exponent.tensor(), DType::kFloat64)) : pow(base, exponent);
}

}  // namespace eagerly::ops
