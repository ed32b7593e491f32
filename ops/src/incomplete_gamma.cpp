// The regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 - P(a, x), computed in float64.
#include <cmath>
#include <numbers>

#include "checks.h"
#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/families/error_function.h"
#include "eagerly/ops/families/gamma.h"

namespace eagerly::ops {
namespace {

constexpr double kTwoPi = 2 * std::numbers::pi;
constexpr double kNegligible = 2e-17;
// The iterations take up to 9 * sqrt(a) steps, so a larger shape goes to an expansion in 1 / a.
constexpr double kLargestIterated = 1e5;
constexpr int kMostSteps = 4000;

Tensor polynomial_at(const Tensor& x, std::initializer_list<double> highest_first) {
  Tensor total = zeros_like(x);
  for (const double coefficient : highest_first) total = total * x + coefficient;
  return total;
}

bool any_exceeds(const Tensor& values, double bound) { return item(any(gt(values, bound))).integer() != 0; }

// x / a - 1 - log(x / a)
Tensor deviance(const Tensor& a, const Tensor& x) {
  const Tensor excess = (x - a) / a;
  return excess - where(lt(excess, -0.5), log(x / a), log1p(excess));
}

// x^a e^-x / gamma(a). For a large shape the logarithms would cancel, so Stirling's series takes them apart.
Tensor common_factor(const Tensor& a, const Tensor& x) {
  const Tensor stirling = polynomial_at(square(reciprocal(a)),
                                        {-691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12}) /
                          a;
  return where(lt(a, 10), exp(a * log(x) - x - lgamma(a)), sqrt(a / kTwoPi) * exp(-a * deviance(a, x) - stirling));
}

// P over the common factor, for x < a + 1.
Tensor lower_series(const Tensor& a, const Tensor& x) {
  Tensor term = reciprocal(a);
  Tensor total = term;
  for (int step = 1; step < kMostSteps && any_exceeds(term / total, kNegligible); ++step) {
    term = term * x / (a + step);
    total = total + term;
  }
  return total;
}

// Q over the common factor, for x >= a + 1: Legendre's continued fraction, as a sum by Steed's method.
Tensor upper_fraction(const Tensor& a, const Tensor& x) {
  Tensor divisor = x - a + 1;
  Tensor ratio = reciprocal(divisor);
  Tensor term = ratio;
  Tensor total = term;
  for (int step = 1; step < kMostSteps && any_exceeds(abs(term / total), kNegligible); ++step) {
    divisor = divisor + 2;
    const Tensor carried = (a - step) * step * ratio;
    ratio = reciprocal(divisor + carried);
    term = -term * carried * ratio;
    total = total + term;
  }
  return total;
}

// Temme's uniform expansion.
Tensor of_large_shape(const Tensor& a, const Tensor& x, bool is_upper) {
  const Tensor gap = clamp_min(deviance(a, x), 0);
  // Long before this bound, the terms below are multiplied by zero.
  const Tensor eta = clamp(sign(x - a) * sqrt(gap * 2), -1, 1);
  const Tensor first =
      polynomial_at(eta, {1.0 / 25515, -139.0 / 777600, 1.0 / 2835, 1.0 / 864, -2.0 / 135, 1.0 / 12, -1.0 / 3});
  const Tensor second = polynomial_at(eta, {1.0 / 378, -1.0 / 288, -1.0 / 540});
  const Tensor rest = exp(-a * gap) / sqrt(a * kTwoPi) * (first + (second + div(25.0 / 6048, a)) / a);
  const double side = is_upper ? 1 : -1;
  return erfc(eta * sqrt(a / 2) * side) / 2 + rest * side;
}

Tensor incomplete_gamma(const Tensor& input, const Tensor& other, bool is_upper) {
  const Tensor a = convert(input, DType::kFloat64);
  const Tensor x = convert(other, DType::kFloat64);
  const Tensor is_large = gt(a, kLargestIterated);
  const Tensor is_below = lt(x, a + 1);
  // Elements that take another route get values that converge at once.
  const Tensor is_iterated =
      bitwise_and(bitwise_and(gt(a, 0), bitwise_not(is_large)), bitwise_and(gt(x, 0), isfinite(x)));
  const Tensor series = lower_series(a, where(bitwise_and(is_iterated, is_below), x, 0));
  const Tensor fraction = upper_fraction(where(bitwise_and(is_iterated, bitwise_not(is_below)), a, 1), x);
  const Tensor tail = common_factor(a, x) * where(is_below, series, fraction);
  const Tensor value =
      where(is_large, of_large_shape(a, x, is_upper), where(ne(is_below, is_upper), tail, sub(1, tail)));

  const Tensor has_none = bitwise_or(eq(x, 0), isinf(a));
  const Tensor has_all = bitwise_or(eq(a, 0), isinf(x));
  const Tensor is_defined = bitwise_and(bitwise_and(ge(a, 0), ge(x, 0)), bitwise_not(bitwise_and(eq(a, x), has_none)));
  return where(is_defined, where(has_none, is_upper, where(has_all, !is_upper, value)), NAN);
}

}  // namespace

TensorSpec incomplete_gamma_shape(const Tensor& input, const Tensor& other) {
  Shape shape(input.shape());
  broadcast_with("igamma", shape, other.shape());
  const std::array operands{Value(input), Value(other)};
  return {shape, ElementwisePlan(schema::mul, operands.data()).result};
}

Tensor igamma_composite(const Tensor& input, const Tensor& other) {
  return incomplete_gamma(input, other, /*is_upper=*/false);
}

Tensor igammac_composite(const Tensor& input, const Tensor& other) {
  return incomplete_gamma(input, other, /*is_upper=*/true);
}

}  // namespace eagerly::ops
