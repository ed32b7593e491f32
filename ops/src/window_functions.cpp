// The tapers of signal processing.
#include "eagerly/ops/families/window_functions.h"

#include <numbers>

#include "checks.h"

namespace eagerly::ops {
namespace {

// `shape` gets each point's place, from 0 to 1.
template <typename Taper>
Tensor sampled_taper(int64_t length, bool periodic, std::optional<DType> dtype, std::optional<Device> device,
                     const Taper& shape) {
  const DType type = dtype.value_or(default_dtype());
  require(length >= 0 && is_floating(type), "a window needs a non-negative length and a floating dtype, got {} and {}",
          length, type);
  if (length <= 1) return ones({length}, type, device);
  return convert(shape(arange(length, DType::kFloat64, device) / (periodic ? length : length - 1)), type);
}

Tensor harmonic(const Tensor& places, int order) { return cos(places * (2 * order * std::numbers::pi)); }

}  // namespace

Tensor hamming_window_composite(int64_t window_length, bool periodic, double alpha, double beta,
                                std::optional<DType> dtype, std::optional<Device> device) {
  return sampled_taper(window_length, periodic, dtype, device,
                       [=](const Tensor& x) { return sub(alpha, harmonic(x, 1), beta); });
}

Tensor blackman_window_composite(int64_t window_length, bool periodic, std::optional<DType> dtype,
                                 std::optional<Device> device) {
  return sampled_taper(window_length, periodic, dtype, device,
                       [](const Tensor& x) { return harmonic(x, 2) * 0.08 - harmonic(x, 1) * 0.5 + 0.42; });
}

Tensor bartlett_window_composite(int64_t window_length, bool periodic, std::optional<DType> dtype,
                                 std::optional<Device> device) {
  return sampled_taper(window_length, periodic, dtype, device, [](const Tensor& x) { return sub(1, abs(x * 2 - 1)); });
}

}  // namespace eagerly::ops
