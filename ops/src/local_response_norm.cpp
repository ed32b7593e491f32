#include <algorithm>

#include "checks.h"
#include "eagerly/ops/families/normalization.h"

namespace eagerly::ops {

TensorSpec window_sum_shape(const Tensor& input, int64_t before, int64_t after) {
  require(input.rank() >= 2, "_window_sum: expected an input with channels, got the shape {}", input.shape());
  require(before >= 0 && after >= 0, "_window_sum: the window cannot reach {} and {} places", before, after);
  return {Shape(input.shape()), input.dtype()};
}

Tensor window_sum_composite(const Tensor& input, int64_t before, int64_t after) {
  const int64_t channels = input.size(1);
  Tensor total = clone(input);
  for (int64_t shift = 1; shift < channels && shift <= std::max(before, after); ++shift) {
    const int64_t length = channels - shift;
    if (shift <= before) add_(narrow(total, 1, shift, length), narrow(input, 1, 0, length));
    if (shift <= after) add_(narrow(total, 1, 0, length), narrow(input, 1, shift, length));
  }
  return total;
}

Tensor local_response_norm_composite(const Tensor& input, int64_t size, double alpha, double beta, double k) {
  if (input.rank() < 3) {
    fail(ErrorKind::kValue, "local_response_norm: Expected 3D or higher dimensionality input, got the shape {}",
         input.shape());
  }
  if (input.numel() == 0) return clone(input);
  require(size > 0, "local_response_norm: the size must be positive, got {}", size);
  const auto window = static_cast<double>(size);
  if (is_floating(input.dtype())) {
    return input / pow(add(k, _window_sum(square(input), size / 2, (size - 1) / 2), alpha / window), beta);
  }
  // The mean square of integers is a whole number, as in average pooling.
  const Tensor sums = _window_sum(square(convert(input, DType::kFloat64)), size / 2, (size - 1) / 2);
  return input / pow(add(k, convert(floor(sums / window), default_dtype()), alpha), beta);
}

}  // namespace eagerly::ops
