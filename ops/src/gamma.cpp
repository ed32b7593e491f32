#include "eagerly/ops/families/gamma.h"

#include <cmath>
#include <numbers>

#include "checks.h"

namespace eagerly::ops {

Tensor polygamma_composite(int64_t n, const Tensor& input) {
  require(n >= 0, "polygamma: n must not be negative, got {}", n);
  if (n == 0) return digamma(input);
  const double power = static_cast<double>(n) + 1;
  const double factor = (n % 2 == 0 ? -1 : 1) * std::tgamma(power);
  // With a large factorial, the sum that it multiplies would underflow in float32.
  const Tensor given = as_floating(input);
  return convert(zeta(power, n > 4 ? convert(given, DType::kFloat64) : given) * factor, given.dtype());
}

Tensor mvlgamma_composite(const Tensor& input, int64_t p) {
  require(p >= 1, "mvlgamma: p has to be greater than or equal to 1, got {}", p);
  const Tensor given = as_floating(input);
  const Tensor terms = lgamma(sub(unsqueeze(given, -1), arange(p, given.dtype(), given.device()), 0.5));
  const auto dimension = static_cast<double>(p);
  return sum(terms, {-1}) + dimension * (dimension - 1) / 4 * std::log(std::numbers::pi);
}

}  // namespace eagerly::ops
