#include "eagerly/ops/families/selection.h"

#include "checks.h"
#include "float_limits.h"

namespace eagerly::ops {

Tensor heaviside_composite(const Tensor& input, const Tensor& values) {
  const DType dtype = same_dtype("heaviside", input, values);
  return where(eq(input, 0), values, convert(gt(input, 0), dtype));
}

Tensor nan_to_num_composite(const Tensor& input, std::optional<double> nan, std::optional<double> posinf,
                            std::optional<double> neginf) {
  if (!is_floating(input.dtype())) return clone(input);
  const double largest = float_limits(input.dtype()).largest;
  return _nan_to_num(input, nan.value_or(0), posinf.value_or(largest), neginf.value_or(-largest));
}

Tensor masked_fill_tensor_composite(const Tensor& input, const Tensor& mask, const Tensor& value) {
  require(value.rank() == 0, "masked_fill: only supports a 0-dimensional value tensor, but got one of shape {}",
          value.shape());
  return where(mask, convert(value, input.dtype()), input);
}

Tensor isclose_composite(const Tensor& input, const Tensor& other, double rtol, double atol, bool equal_nan) {
  const DType dtype = same_dtype("isclose", input, other);
  require(rtol >= 0, "isclose: rtol must be greater than or equal to zero, but got {}", rtol);
  require(atol >= 0, "isclose: atol must be greater than or equal to zero, but got {}", atol);
  // In 16 bits the default tolerances would round to nothing.
  const DType wide = is_floating(dtype) ? promote_types(dtype, DType::kFloat32) : DType::kFloat64;
  return _isclose(convert(input, wide), convert(other, wide), rtol, atol, equal_nan);
}

}  // namespace eagerly::ops
