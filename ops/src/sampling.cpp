// Distributions that are transforms of the uniform and the normal one.
#include "eagerly/ops/families/sampling.h"

#include <numbers>

#include "checks.h"
#include "dtype_limits.h"
#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/families/counting.h"
#include "eagerly/ops/families/gamma.h"
#include "eagerly/ops/families/random.h"
#include "eagerly/ops/families/scan.h"
#include "eagerly/ops/families/sort.h"

namespace eagerly::ops {
namespace {

// In (0, 1), and fine enough that transforms reach far into their tails.
Tensor open_uniform(IntList shape, Generator* generator, Device device) {
  return clamp_min(rand(shape, generator, DType::kFloat64, device), 0x1p-54);
}

Tensor unit_exponential(const Tensor& model, Generator* generator) {
  return -log(open_uniform(model.shape(), generator, model.device()));
}

bool holds_everywhere(const Tensor& condition) { return item(all(condition)).integer() != 0; }

Tensor coin_flips(const Tensor& model, Operand p, Generator* generator) {
  require(p.is_tensor()
              ? is_floating(p.tensor().dtype()) && holds_everywhere(bitwise_and(ge(p.tensor(), 0), le(p.tensor(), 1)))
              : p.scalar().real() >= 0 && p.scalar().real() <= 1,
          "bernoulli: expects floating point probabilities in [0, 1]");
  const bool is_fine = !p.is_tensor() || p.tensor().dtype() == DType::kFloat64;
  return lt(rand(model.shape(), generator, is_fine ? DType::kFloat64 : DType::kFloat32, model.device()), p);
}

// Counts the arrivals of a process with exponential gaps.
Tensor poisson_by_arrivals(const Tensor& rates, Generator* generator) {
  Tensor counts = zeros_like(rates);
  for (Tensor time = unit_exponential(rates, generator); !holds_everywhere(ge(time, rates));) {
    counts = counts + lt(time, rates);
    time = time + unit_exponential(rates, generator);
  }
  return counts;
}

// Hörmann's transformed rejection (PTRS, 1993), for rates of 10 and more. It accepts about nine draws in ten.
Tensor poisson_by_rejection(const Tensor& rates, Generator* generator) {
  const Tensor b = sqrt(rates) * 2.53 + 0.931;
  const Tensor a = b * 0.02483 - 0.059;
  const Tensor hat_area = div(1.1328, b - 3.4) + 1.1239;
  const Tensor always_below = sub(0.9277, div(3.6224, b - 2));
  Tensor counts = full_like(rates, -1);
  while (!holds_everywhere(ge(counts, 0))) {
    const Tensor u = open_uniform(rates.shape(), generator, rates.device()) - 0.5;
    const Tensor v = open_uniform(rates.shape(), generator, rates.device());
    const Tensor margin = sub(0.5, abs(u));
    const Tensor k = floor((a * 2 / margin + b) * u + rates + 0.43);
    const Tensor is_under = le(log(v * hat_area / (a / square(margin) + b)), k * log(rates) - rates - lgamma(k + 1));
    const Tensor is_accepted = bitwise_or(is_under, bitwise_and(ge(margin, 0.07), le(v, always_below)));
    counts = where(bitwise_and(lt(counts, 0), is_accepted), k, counts);
  }
  return counts;
}

}  // namespace

Tensor poisson_composite(const Tensor& input, Generator* generator) {
  constexpr double kLargeRate = 10;
  const Tensor rates = convert(input, DType::kFloat64);
  require(holds_everywhere(bitwise_and(ge(rates, 0), isfinite(rates))),
          "poisson: the rates must be finite and non-negative");
  const Tensor is_small = lt(rates, kLargeRate);
  const Tensor small = poisson_by_arrivals(where(is_small, rates, 0), generator);
  return convert(where(is_small, small, poisson_by_rejection(clamp_min(rates, kLargeRate), generator)), input.dtype());
}

Tensor normal_for_each_composite(Operand mean, Operand std, Generator* generator) {
  if (!mean.is_tensor() && !std.is_tensor()) fail(ErrorKind::kType, "normal: two numbers need a size");
  require(std.is_tensor() ? holds_everywhere(ge(std.tensor(), 0)) : std.scalar().real() >= 0,
          "normal: expects std >= 0.0");
  const Tensor& model = (mean.is_tensor() ? mean : std).tensor();
  Shape shape(model.shape());
  if (std.is_tensor()) broadcast_with("normal", shape, std.tensor().shape());
  const Tensor noise = widened(randn(shape, generator, model.dtype(), model.device()));
  return convert(noise * std + mean, model.dtype());
}

Tensor bernoulli_composite(const Tensor& input, std::optional<double> p, Generator* generator) {
  return convert(coin_flips(input, p ? Operand(*p) : Operand(input), generator), input.dtype());
}

Tensor bernoulli_in_place_composite(const Tensor& input, Operand p, Generator* generator) {
  return copy_(input, coin_flips(input, p, generator));
}

Tensor multinomial_composite(const Tensor& input, int64_t num_samples, bool replacement, Generator* generator) {
  require(input.rank() == 1 || input.rank() == 2, "multinomial: expects a vector or a matrix, got the shape {}",
          input.shape());
  const int64_t choices = input.shape().back();
  require(num_samples > 0 && choices > 0 && (replacement || num_samples <= choices),
          "multinomial: cannot draw {} of {} categories {} replacement", num_samples, choices,
          replacement ? "with" : "without");
  const Tensor weights = convert(input, DType::kFloat64);
  const Tensor bounds = cumsum(weights, -1);
  const Tensor totals = slice(bounds, -1, -1);
  require(holds_everywhere(ge(weights, 0)) && holds_everywhere(bitwise_and(gt(totals, 0), isfinite(totals))),
          "multinomial: the probabilities must be finite and non-negative, with a positive sum");
  if (!replacement && num_samples > 1) {
    // In a race of exponential clocks, each one that is left comes next in proportion to its rate.
    return _top_indices(weights / unit_exponential(weights, generator), -1, num_samples, /*largest=*/true);
  }
  Shape shape(input.shape());
  shape.back() = num_samples;
  return searchsorted(bounds / totals, open_uniform(shape, generator, input.device()));
}

Tensor exponential_composite(const Tensor& input, double lambd, Generator* generator) {
  require(lambd > 0, "exponential_: expects lambda > 0.0, got {}", lambd);
  return copy_(input, unit_exponential(input, generator) / lambd);
}

Tensor cauchy_composite(const Tensor& input, double median, double sigma, Generator* generator) {
  require(sigma > 0, "cauchy_: expects sigma > 0.0, got {}", sigma);
  const Tensor angle = open_uniform(input.shape(), generator, input.device()) * std::numbers::pi;
  return copy_(input, cos(angle) / sin(angle) * sigma + median);
}

Tensor log_normal_composite(const Tensor& input, double mean, double std, Generator* generator) {
  require(std > 0, "log_normal_: expects std > 0.0, got {}", std);
  return copy_(input, exp(randn_like(input, generator, promote_types(input.dtype(), DType::kFloat32)) * std + mean));
}

Tensor geometric_composite(const Tensor& input, double p, Generator* generator) {
  require(p > 0 && p < 1, "geometric_: expects p to be in (0, 1), got {}", p);
  const Tensor trials = ceil(unit_exponential(input, generator) / -std::log1p(-p));
  return copy_(input, clamp_max(trials, std::min(limit_of(input.dtype(), /*highest=*/true).real(), 0x1p62)));
}

Tensor random_between_composite(const Tensor& input, int64_t low, std::optional<int64_t> to, Generator* generator) {
  const DType dtype = input.dtype();
  const int64_t last =
      is_floating(dtype) ? int64_t{1} << precision_of(dtype) : limit_of(dtype, /*highest=*/true).integer();
  const int64_t high = to.value_or(last == INT64_MAX ? last : last + 1);
  return copy_(input, randint_from(low, high, input.shape(), generator, dtype, input.device()));
}

}  // namespace eagerly::ops
