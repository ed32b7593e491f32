// layer_norm and rms_norm, which normalise the last dimensions.
#include <algorithm>
#include <limits>

#include "eagerly/ops/families/normalization.h"
#include "normalization.h"

namespace eagerly::ops {
namespace {

void require_row_parameter(const char* op, const char* name, const Tensor& parameter, const Tensor& input,
                           IntList normalized_shape) {
  if (!parameter.defined()) return;
  require(same_shape(parameter.shape(), normalized_shape),
          "{}: Expected {} to be of same shape as normalized_shape, but got {} and {}", op, name, parameter.shape(),
          normalized_shape);
  require_parameter_dtype(op, name, parameter, input);
}

Grouping row_grouping(const Tensor& input, IntList normalized_shape) {
  const int64_t length = product(normalized_shape);
  return {{product(input.shape().first(input.rank() - normalized_shape.size())), length}, {1}, {length}};
}

Centred centred_rows(const Tensor& input, const Grouping& grouping, bool centers) {
  if (centers) return centred_on_mean(input, grouping);
  const Tensor rows = reshape(input, grouping.shape);
  const Tensor mean_square = mean(square(rows), grouping.dims, /*keepdim=*/true);
  return {rows, zeros_like(mean_square), mean_square};
}

Shape row_statistics_shape(const Tensor& input, IntList normalized_shape) {
  Shape shape(input.shape());
  std::fill(shape.end() - normalized_shape.size(), shape.end(), 1);
  return shape;
}

}  // namespace

std::array<TensorSpec, 3> fused_layer_norm_shape(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                                                 const Tensor& bias, double /*eps*/, bool centers) {
  const char* op = centers ? "layer_norm" : "rms_norm";
  require(!normalized_shape.empty(), "{}: Expected normalized_shape to be at least 1-dimensional, got ()", op);
  require_row_parameter(op, "weight", weight, input, normalized_shape);
  require_row_parameter(op, "bias", bias, input, normalized_shape);
  const bool has_enough_dims = input.rank() >= std::ssize(normalized_shape);
  if (!has_enough_dims || !same_shape(input.shape().last(normalized_shape.size()), normalized_shape)) {
    fail(has_enough_dims || centers ? ErrorKind::kRuntime : ErrorKind::kValue,
         "{}: Given normalized_shape={}, expected an input whose shape ends so, but got {}", op, normalized_shape,
         input.shape());
  }
  const TensorSpec statistics{row_statistics_shape(input, normalized_shape), statistics_dtype(input)};
  return {TensorSpec{Shape(input.shape()), input.dtype()}, statistics, statistics};
}

std::array<Tensor, 3> fused_layer_norm_composite(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                                                 const Tensor& bias, double eps, bool centers) {
  const Grouping grouping = row_grouping(input, normalized_shape);
  const Centred centred = centred_rows(input, grouping, centers);
  const Shape shape = row_statistics_shape(input, normalized_shape);
  return {reshape(normalised_output(centred, grouping, weight, bias, eps), input.shape()), view(centred.mean, shape),
          view(rsqrt(centred.variance + eps), shape)};
}

std::array<TensorSpec, 3> fused_layer_norm_backward_shape(const Tensor& upstream, const Tensor& input,
                                                          IntList normalized_shape, const Tensor& weight,
                                                          const Tensor& bias, const Tensor& mean, const Tensor& rstd,
                                                          double eps, bool centers) {
  return normalisation_gradient_specs("_layer_norm_backward",
                                      fused_layer_norm_shape(input, normalized_shape, weight, bias, eps, centers),
                                      upstream, weight, bias, mean, rstd);
}

std::array<Tensor, 3> fused_layer_norm_backward_composite(const Tensor& upstream, const Tensor& input,
                                                          IntList normalized_shape, const Tensor& weight,
                                                          const Tensor& bias, const Tensor& /*mean*/,
                                                          const Tensor& /*rstd*/, double eps, bool centers) {
  const Grouping grouping = row_grouping(input, normalized_shape);
  return normalisation_gradients(upstream, centred_rows(input, grouping, centers), grouping, weight, bias, eps,
                                 centers ? Dependence::kMeanAndVariance : Dependence::kVariance);
}

Tensor rms_norm_composite(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                          std::optional<double> eps) {
  const double machine_epsilon =
      input.dtype() == DType::kFloat64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  // Unlike the other layers, this one takes a weight of any dtype.
  const bool is_mixed = weight.defined() && weight.dtype() != input.dtype();
  return _layer_norm(input, normalized_shape, is_mixed ? convert(weight, statistics_dtype(input)) : weight, Tensor(),
                     eps.value_or(machine_epsilon), /*centers=*/false)[0];
}

std::array<Tensor, 3> native_layer_norm_composite(const Tensor& input, IntList normalized_shape, const Tensor& weight,
                                                  const Tensor& bias, double eps) {
  const auto [output, means, rstds] = _layer_norm(input, normalized_shape, weight, bias, eps, /*centers=*/true);
  const DType dtype = reported_dtype(input, {weight, bias});
  return {output, convert(means, dtype), convert(rstds, dtype)};
}

}  // namespace eagerly::ops
