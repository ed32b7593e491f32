#include "eagerly/ops/families/dropout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "checks.h"
#include "eagerly/dispatch/overlap.h"
#include "eagerly/ops/families/memory_order.h"
#include "eagerly/ops/families/random.h"
#include "eagerly/ops/random.h"

namespace eagerly::ops {
namespace {

void require_dropout_probability(double p) {
  require(p >= 0 && p <= 1, "dropout probability has to be between 0 and 1, but got {}", p);
}

bool drops_nothing(const Tensor& input, double p, bool train) {
  require_dropout_probability(p);
  return !train || p == 0 || input.numel() == 0;
}

Tensor freshly_dropped(const Tensor& input, double p) {
  const RandomPosition at = default_generator().reserve(input.numel());
  return _dropout(input, p, at.seed, at.offset);
}

// Zeros and `1 / (1 - p)`, for each element or each channel.
Tensor dropout_noise(const char* op, const Tensor& input, double p, bool per_channel) {
  if (!is_floating(input.dtype())) {
    fail(ErrorKind::kNotImplemented, "{}: not implemented for {}; it takes floating point tensors", op, input.dtype());
  }
  Shape shape(input.shape());
  if (per_channel) {
    require(input.rank() >= 2, "{}: requires at least 2 dimensions in the input, got the shape {}", op, input.shape());
    std::fill(shape.begin() + 2, shape.end(), 1);
  }
  return freshly_dropped(new_ones(input, shape, promote_types(input.dtype(), DType::kFloat32)), p);
}

Tensor alpha_dropped(const char* op, const Tensor& input, double p, bool per_channel) {
  // SELU tends to minus this.
  constexpr double kSaturation = 1.7580993408473766;
  if (p == 1) return input * 0;
  const Tensor kept = sign(dropout_noise(op, input, p, per_channel));
  const double scale = 1 / std::sqrt((1 - p) * (1 + p * kSaturation * kSaturation));
  const Tensor shift = add(scale * kSaturation * (p - 1), kept, scale * kSaturation);
  return convert(addcmul(shift, input, kept, scale), input.dtype());
}

}  // namespace

TensorSpec fused_dropout_shape(const Tensor& input, double p, int64_t /*seed*/, int64_t /*offset*/) {
  require_dropout_probability(p);
  return {Shape(input.shape()), input.dtype()};
}

Tensor fused_dropout_composite(const Tensor& input, double p, int64_t seed, int64_t offset) {
  const Tensor kept = ge(_philox(input.shape(), seed, offset, input.device()), static_cast<int64_t>(p * 0x1p32));
  return input * (convert(kept, input.dtype()) * (p < 1 ? 1 / (1 - p) : 0));
}

Tensor dropout_composite(const Tensor& input, double p, bool train) {
  if (drops_nothing(input, p, train)) return input;
  if (input.is_contiguous() || !is_dense(input)) return freshly_dropped(input, p);
  // The result keeps the input's order in memory, as that of an elementwise op does.
  Shape order(input.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t dim) { return input.stride(dim); });
  Shape inverse(input.rank());
  for (int64_t dim = 0; dim < input.rank(); ++dim) inverse[order[dim]] = dim;
  return _permute_result(freshly_dropped(permute(input, order), p), inverse);
}

Tensor feature_dropout_composite(const Tensor& input, double p, bool train) {
  if (drops_nothing(input, p, train)) return input;
  return input * convert(dropout_noise("feature_dropout", input, p, /*per_channel=*/true), input.dtype());
}

Tensor alpha_dropout_composite(const Tensor& input, double p, bool train) {
  return drops_nothing(input, p, train) ? input : alpha_dropped("alpha_dropout", input, p, /*per_channel=*/false);
}

Tensor feature_alpha_dropout_composite(const Tensor& input, double p, bool train) {
  if (drops_nothing(input, p, train)) return input;
  return alpha_dropped("feature_alpha_dropout", input, p, /*per_channel=*/true);
}

}  // namespace eagerly::ops
