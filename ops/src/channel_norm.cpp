// The fused op behind batch_norm, instance_norm and group_norm.
#include "eagerly/ops/families/normalization.h"
#include "normalization.h"

namespace eagerly::ops {
namespace {

int64_t channel_count(const Tensor& input, bool channels_last) {
  return input.size(channels_last ? input.rank() - 1 : 1);
}

void require_per_channel(const char* op, const char* name, const Tensor& parameter, const Tensor& input,
                         int64_t channels) {
  if (!parameter.defined()) return;
  require(same_shape(parameter.shape(), {channels}), "{}: {} should contain {} elements, but has the shape {}", op,
          name, channels, parameter.shape());
  require_parameter_dtype(op, name, parameter, input);
}

// The checks that both directions make.
std::array<TensorSpec, 3> channel_norm_specs(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                             std::optional<int64_t> groups, bool training, bool channels_last) {
  const char* op = groups ? "group_norm" : "batch_norm";
  require(input.rank() >= 2, "{}: Expected at least 2 dimensions for input tensor but received {}", op, input.rank());
  const int64_t channels = channel_count(input, channels_last);
  require_per_channel(op, "weight", weight, input, channels);
  require_per_channel(op, "bias", bias, input, channels);
  if (groups) {
    require(training, "group_norm: groups have no running statistics");
    require(*groups > 0, "group_norm: Expected num groups to be greater than 0, got {}", *groups);
    require(channels % *groups == 0,
            "group_norm: Expected number of channels in input to be divisible by num_groups, but got input of shape {} "
            "and num_groups={}",
            input.shape(), *groups);
  }
  const TensorSpec statistics{groups ? Shape{input.size(0), *groups} : Shape{channels}, statistics_dtype(input)};
  return {TensorSpec{Shape(input.shape()), input.dtype()}, statistics, statistics};
}

Grouping channel_grouping(const Tensor& input, std::optional<int64_t> groups, bool channels_last) {
  const int64_t channels = channel_count(input, channels_last);
  const int64_t positions = product(input.shape().subspan(channels_last ? 1 : 2, input.rank() - 2));
  const int64_t count = groups.value_or(channels);
  const int64_t width = groups ? channels / *groups : 1;
  Grouping grouping = channels_last ? Grouping{{input.size(0), positions, count, width}, {1, 3}, {count, width}}
                                    : Grouping{{input.size(0), count, width, positions}, {2, 3}, {count, width, 1}};
  if (!groups) grouping.dims.push_back(0);
  return grouping;
}

Centred centred_on_given(const Tensor& input, const Grouping& grouping, const Tensor& mean, const Tensor& variance) {
  const Tensor centre = reshape(mean, grouping.parameter_shape);
  return {reshape(input, grouping.shape) - centre, centre, reshape(variance, grouping.parameter_shape)};
}

}  // namespace

std::array<TensorSpec, 3> channel_norm_shape(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                             const Tensor& running_mean, const Tensor& running_var,
                                             std::optional<int64_t> groups, bool training, bool channels_last,
                                             double /*eps*/) {
  std::array<TensorSpec, 3> specs = channel_norm_specs(input, weight, bias, groups, training, channels_last);
  require(running_mean.defined() != training && running_var.defined() != training,
          "batch_norm: running_mean and running_var must be defined in evaluation mode, and only then");
  require_per_channel("batch_norm", "running_mean", running_mean, input, channel_count(input, channels_last));
  require_per_channel("batch_norm", "running_var", running_var, input, channel_count(input, channels_last));
  return specs;
}

std::array<Tensor, 3> channel_norm_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                             const Tensor& running_mean, const Tensor& running_var,
                                             std::optional<int64_t> groups, bool training, bool channels_last,
                                             double eps) {
  const Grouping grouping = channel_grouping(input, groups, channels_last);
  const Centred centred =
      training ? centred_on_mean(input, grouping) : centred_on_given(input, grouping, running_mean, running_var);
  const Shape shape = groups ? Shape{input.size(0), *groups} : Shape{channel_count(input, channels_last)};
  return {reshape(normalised_output(centred, grouping, weight, bias, eps), input.shape()), reshape(centred.mean, shape),
          reshape(centred.variance, shape)};
}

std::array<TensorSpec, 3> channel_norm_backward_shape(const Tensor& upstream, const Tensor& input, const Tensor& weight,
                                                      const Tensor& bias, const Tensor& mean, const Tensor& variance,
                                                      std::optional<int64_t> groups, bool training, bool channels_last,
                                                      double /*eps*/) {
  return normalisation_gradient_specs("_channel_norm_backward",
                                      channel_norm_specs(input, weight, bias, groups, training, channels_last),
                                      upstream, weight, bias, mean, variance);
}

std::array<Tensor, 3> channel_norm_backward_composite(const Tensor& upstream, const Tensor& input, const Tensor& weight,
                                                      const Tensor& bias, const Tensor& mean, const Tensor& variance,
                                                      std::optional<int64_t> groups, bool training, bool channels_last,
                                                      double eps) {
  const Grouping grouping = channel_grouping(input, groups, channels_last);
  const Centred centred =
      training ? centred_on_mean(input, grouping) : centred_on_given(input, grouping, mean, variance);
  return normalisation_gradients(upstream, centred, grouping, weight, bias, eps,
                                 training ? Dependence::kMeanAndVariance : Dependence::kNone);
}

}  // namespace eagerly::ops
