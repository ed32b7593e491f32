#include "eagerly/ops/families/rectifier.h"

#include <cmath>

#include "checks.h"
#include "eagerly/ops/families/activation.h"
#include "eagerly/ops/families/random.h"

namespace eagerly::ops {

Tensor hardtanh_composite(const Tensor& input, Scalar min_val, Scalar max_val) {
  if (min_val.real() > max_val.real()) {
    fail(ErrorKind::kValue, "hardtanh: min_val cannot be greater than max_val, got {} and {}", min_val, max_val);
  }
  if (is_floating(input.dtype())) return _clamp(input, min_val, max_val);
  const auto truncated = [](Scalar bound, Scalar limit) {
    require(!std::isnan(bound.real()), "hardtanh: a bound for an integer tensor cannot be NaN");
    return bound.fits(DType::kInt64) ? Scalar(bound.integer()) : limit;
  };
  return clamp(input, truncated(min_val, INT64_MIN), truncated(max_val, INT64_MAX));
}

Tensor celu_composite(const Tensor& input, double alpha) {
  require(alpha != 0, "celu: ZeroDivisionError: alpha cannot be 0");
  return _scaled_elu(input, 1, alpha, 1 / alpha);
}

Tensor prelu_composite(const Tensor& input, const Tensor& weight) {
  same_dtype("prelu", input, weight);
  require(weight.rank() <= 1, "prelu: Expected `weight` to be a scalar or 1D tensor, but got the shape {}",
          weight.shape());
  Shape shape(input.rank(), 1);
  if (weight.numel() != 1) {
    const int64_t channels = input.rank() > 1 ? input.size(1) : 1;
    require(weight.numel() == channels, "prelu: the weight has {} elements, but the input {} has {} channels",
            weight.numel(), input.shape(), channels);
    shape[1] = channels;
  }
  return _sloped(input, reshape(weight, shape));
}

Tensor rrelu_composite(const Tensor& input, double lower, double upper, bool training, Generator* generator) {
  require(lower <= upper, "rrelu: Lower bound should be less than or equal to the upper bound, got {} and {}", lower,
          upper);
  if (!training) return leaky_relu(input, (lower + upper) / 2);
  return _sloped(input, uniform_(empty_like(input), lower, upper, generator));
}

Tensor softshrink_composite(const Tensor& input, double lambd) {
  require(lambd >= 0, "softshrink: lambda must be at least 0, but found {}", lambd);
  return _softshrink(input, lambd);
}

}  // namespace eagerly::ops
