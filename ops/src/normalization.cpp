#include "normalization.h"

namespace eagerly::ops {
namespace {

Tensor parameter_gradient(const Tensor& terms, const Tensor& parameter, const Grouping& grouping) {
  return reshape(sum_to_size(terms, grouping.parameter_shape), parameter.shape());
}

TensorSpec parameter_gradient_spec(const Tensor& parameter, DType if_absent) {
  if (!parameter.defined()) return {{0}, if_absent};
  return {Shape(parameter.shape()), parameter.dtype()};
}

}  // namespace

Centred centred_on_mean(const Tensor& input, const Grouping& grouping) {
  const Tensor grouped = reshape(input, grouping.shape);
  // The first mean is rounded. Centring twice removes that error, which matters beside a small spread.
  const Tensor rough_mean = mean(detach(grouped), grouping.dims, /*keepdim=*/true);
  const Tensor rough = grouped - rough_mean;
  const Tensor correction = mean(rough, grouping.dims, /*keepdim=*/true);
  const Tensor deviations = rough - correction;
  return {deviations, rough_mean + correction, mean(square(deviations), grouping.dims, /*keepdim=*/true)};
}

Tensor normalised_output(const Centred& centred, const Grouping& grouping, const Tensor& weight, const Tensor& bias,
                         double eps) {
  Tensor output = centred.deviations * rsqrt(centred.variance + eps);
  if (weight.defined()) output = output * reshape(weight, grouping.parameter_shape);
  return bias.defined() ? output + reshape(bias, grouping.parameter_shape) : output;
}

std::array<Tensor, 3> normalisation_gradients(const Tensor& upstream, const Centred& centred, const Grouping& grouping,
                                              const Tensor& weight, const Tensor& bias, double eps,
                                              Dependence dependence) {
  const Tensor grouped = reshape(upstream, grouping.shape);
  const Tensor rstd = rsqrt(centred.variance + eps);
  const Tensor normalised = centred.deviations * rstd;
  const Tensor direct = weight.defined() ? grouped * reshape(weight, grouping.parameter_shape) : grouped;
  Tensor total = direct;
  if (dependence == Dependence::kMeanAndVariance) total = total - mean(direct, grouping.dims, /*keepdim=*/true);
  if (dependence != Dependence::kNone) {
    total = total - normalised * mean(direct * normalised, grouping.dims, /*keepdim=*/true);
  }
  return {reshape(total * rstd, upstream.shape()),
          weight.defined() ? parameter_gradient(grouped * normalised, weight, grouping) : new_empty(upstream, {0}),
          bias.defined() ? parameter_gradient(grouped, bias, grouping) : new_empty(upstream, {0})};
}

std::array<TensorSpec, 3> normalisation_gradient_specs(const char* op, const std::array<TensorSpec, 3>& forward,
                                                       const Tensor& upstream, const Tensor& weight, const Tensor& bias,
                                                       const Tensor& mean, const Tensor& spread) {
  const std::array<const Tensor*, 3> given{&upstream, &mean, &spread};
  for (size_t i = 0; i < given.size(); ++i) {
    require(same_shape(given[i]->shape(), forward[i].shape) && given[i]->dtype() == forward[i].dtype,
            "{}: got a {} tensor of shape {} for a {} result of shape {}", op, given[i]->dtype(), given[i]->shape(),
            forward[i].dtype, forward[i].shape);
  }
  return {forward[0], parameter_gradient_spec(weight, upstream.dtype()),
          parameter_gradient_spec(bias, upstream.dtype())};
}

DType reported_dtype(const Tensor& input, TensorList parameters) {
  for (const Tensor& parameter : parameters) {
    if (parameter.defined() && parameter.dtype() != input.dtype()) return parameter.dtype();
  }
  return input.dtype();
}

}  // namespace eagerly::ops
