// batch_norm, instance_norm and group_norm: their checks, layouts and running statistics.
#include "eagerly/dispatch/overlap.h"
#include "eagerly/ops/families/memory_order.h"
#include "eagerly/ops/families/normalization.h"
#include "normalization.h"

namespace eagerly::ops {
namespace {

// Whether the channels of a batch of images or volumes are nearer in memory than its other dimensions.
bool has_channels_innermost(const Tensor& input) {
  if (input.is_contiguous() || (input.rank() != 4 && input.rank() != 5) || input.size(1) == 1) return false;
  for (int64_t dim = 0; dim < input.rank(); ++dim) {
    if (dim != 1 && input.size(dim) > 1 && input.stride(dim) <= input.stride(1)) return false;
  }
  return input.stride(1) != 0;
}

std::array<Tensor, 3> channel_norm_in_layout(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                             const Tensor& running_mean, const Tensor& running_var,
                                             std::optional<int64_t> groups, double eps) {
  const bool training = !running_mean.defined();
  if (!has_channels_innermost(input)) {
    return _channel_norm(input, weight, bias, running_mean, running_var, groups, training, false, eps);
  }
  const bool is_image = input.rank() == 4;
  std::array<Tensor, 3> results = _channel_norm(permute(input, is_image ? Shape{0, 2, 3, 1} : Shape{0, 2, 3, 4, 1}),
                                                weight, bias, running_mean, running_var, groups, training, true, eps);
  results[0] = _permute_result(results[0], is_image ? Shape{0, 3, 1, 2} : Shape{0, 4, 1, 2, 3});
  return results;
}

int64_t spatial_size(const Tensor& input) { return input.rank() > 2 ? product(input.shape().subspan(2)) : 1; }

// Everything that could stop an update is checked first, so that a failure changes neither tensor.
void require_running_statistics(const char* op, const Tensor& input, const Tensor& running_mean,
                                const Tensor& running_var, bool are_updated) {
  require(input.rank() >= 2, "{}: expected an input with samples and channels, got the shape {}", op, input.shape());
  if (running_mean.defined() != running_var.defined()) {
    fail(ErrorKind::kValue, "{}: running_mean and running_var must either both be None or neither be None", op);
  }
  require(are_updated || running_mean.defined(), "{}: running_mean and running_var must be defined in evaluation mode",
          op);
  if (!running_mean.defined()) return;
  for (const auto& [name, running] : {std::pair{"running_mean", &running_mean}, {"running_var", &running_var}}) {
    require(same_shape(running->shape(), {input.size(1)}), "{}: {} should contain {} elements, but has the shape {}",
            op, name, input.size(1), running->shape());
    require_parameter_dtype(op, name, *running, input);
    require(running->device() == input.device(), "{}: {} is on {}, but the input is on {}", op, name, running->device(),
            input.device());
    require(!autograd::is_grad_enabled() || !autograd::requires_grad(*running),
            "{}: it is not differentiable with respect to {}, which cannot require grad", op, name);
    if (are_updated) require_writable(op, *running);
  }
}

// `variance` is the biased one of `count` values.
void update_running_statistics(const Tensor& running_mean, const Tensor& running_var, const Tensor& mean,
                               const Tensor& variance, int64_t count, double momentum) {
  const double unbiased = static_cast<double>(count) / static_cast<double>(count - 1);
  copy_(running_mean, add(widened(running_mean) * (1 - momentum), mean, momentum));
  copy_(running_var, add(widened(running_var) * (1 - momentum), variance, momentum * unbiased));
}

std::array<Tensor, 3> batch_norm_with_statistics(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                                 const Tensor& running_mean, const Tensor& running_var, bool training,
                                                 double momentum, double eps) {
  require_running_statistics("batch_norm", input, running_mean, running_var, training);
  if (!training) return channel_norm_in_layout(input, weight, bias, running_mean, running_var, std::nullopt, eps);
  std::array<Tensor, 3> results = channel_norm_in_layout(input, weight, bias, Tensor(), Tensor(), std::nullopt, eps);
  if (running_mean.defined() && input.numel() > 0) {
    update_running_statistics(running_mean, running_var, results[1], results[2], input.size(0) * spatial_size(input),
                              momentum);
  }
  return results;
}

std::array<Tensor, 3> group_norm_with_statistics(const Tensor& input, int64_t num_groups, const Tensor& weight,
                                                 const Tensor& bias, double eps) {
  if (input.rank() >= 2) {
    require(input.size(1) > 0, "group_norm: Expected number of channels to be greater than 0, got 0");
    require(spatial_size(input) > 0, "group_norm: Expected HxW to be greater than 0, got 0");
  }
  return channel_norm_in_layout(input, weight, bias, Tensor(), Tensor(), num_groups, eps);
}

}  // namespace

Tensor batch_norm_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& running_mean,
                            const Tensor& running_var, bool training, double momentum, double eps,
                            bool /*cudnn_enabled*/) {
  if (input.rank() == 1 && input.numel() == 0) return clone(input);
  return batch_norm_with_statistics(input, weight, bias, running_mean, running_var, training, momentum, eps)[0];
}

Tensor batch_norm_functional_composite(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                                       const Tensor& weight, const Tensor& bias, bool training, double momentum,
                                       double eps) {
  if (training && input.rank() > 0 && input.size(0) * spatial_size(input) == 1) {
    fail(ErrorKind::kValue, "batch_norm: Expected more than 1 value per channel when training, got input size {}",
         input.shape());
  }
  if (training ? eps <= 0 : eps < 0) {
    fail(ErrorKind::kValue, "batch_norm: eps must be {}, but got {}",
         training ? "positive during training" : "non-negative", eps);
  }
  return batch_norm_composite(input, weight, bias, running_mean, running_var, training, momentum, eps, true);
}

std::array<Tensor, 3> native_batch_norm_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                                  const Tensor& running_mean, const Tensor& running_var, bool training,
                                                  double momentum, double eps) {
  require(!training || input.numel() > 0, "native_batch_norm: the input must have at least one element, but is {}",
          input.shape());
  const auto [output, means, variances] =
      batch_norm_with_statistics(input, weight, bias, running_mean, running_var, training, momentum, eps);
  const DType dtype = reported_dtype(input, {weight, bias, running_mean, running_var});
  if (!training) return {output, new_empty(input, {0}, dtype), new_empty(input, {0}, dtype)};
  return {output, convert(means, dtype), convert(rsqrt(variances + eps), dtype)};
}

Tensor instance_norm_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                               const Tensor& running_mean, const Tensor& running_var, bool use_input_stats,
                               double momentum, double eps, bool /*cudnn_enabled*/) {
  require_running_statistics("instance_norm", input, running_mean, running_var, use_input_stats);
  if (!use_input_stats) {
    return _channel_norm(input, weight, bias, running_mean, running_var, std::nullopt, false, false, eps)[0];
  }
  const auto [output, means, variances] =
      _channel_norm(input, weight, bias, Tensor(), Tensor(), std::max<int64_t>(input.size(1), 1), true, false, eps);
  if (running_mean.defined() && input.numel() > 0) {
    update_running_statistics(running_mean, running_var, mean(means, {0}), mean(variances, {0}), spatial_size(input),
                              momentum);
  }
  return output;
}

Tensor instance_norm_functional_composite(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                                          const Tensor& weight, const Tensor& bias, bool use_input_stats,
                                          double momentum, double eps) {
  if (use_input_stats && spatial_size(input) == 1) {
    fail(ErrorKind::kValue, "instance_norm: Expected more than 1 spatial element when training, got input size {}",
         input.shape());
  }
  return instance_norm_composite(input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, true);
}

Tensor group_norm_composite(const Tensor& input, int64_t num_groups, const Tensor& weight, const Tensor& bias,
                            double eps, bool /*cudnn_enabled*/) {
  return group_norm_with_statistics(input, num_groups, weight, bias, eps)[0];
}

Tensor group_norm_functional_composite(const Tensor& input, int64_t num_groups, const Tensor& weight,
                                       const Tensor& bias, double eps) {
  if (input.rank() >= 2 && input.numel() == num_groups && input.size(1) == num_groups && num_groups > 0) {
    fail(ErrorKind::kValue, "group_norm: Expected more than 1 value per channel when training, got input size {}",
         input.shape());
  }
  return group_norm_with_statistics(input, num_groups, weight, bias, eps)[0];
}

std::array<Tensor, 3> native_group_norm_composite(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                                  int64_t samples, int64_t channels, int64_t positions, int64_t group,
                                                  double eps) {
  require(input.rank() >= 2 &&
              same_shape({input.size(0), input.size(1), spatial_size(input)}, {samples, channels, positions}),
          "native_group_norm: N={}, C={} and HxW={} do not describe the shape {}", samples, channels, positions,
          input.shape());
  auto [output, means, variances] = group_norm_with_statistics(input, group, weight, bias, eps);
  if (autograd::requires_grad(output)) {
    // Here the statistics have gradients, and those of the fused op have no history. An empty sum ties them to the
    // parameters, so that they require a gradient whenever the output does.
    const Tensor nothing = sum(narrow(output, 0, 0, 0));
    const Centred centred = centred_on_mean(widened(input), {{samples, group, channels / group * positions}, {2}, {}});
    means = view_as(centred.mean, means) + nothing;
    variances = view_as(centred.variance, variances) + nothing;
  }
  const DType dtype = reported_dtype(input, {weight, bias});
  return {output, convert(means, dtype), convert(rsqrt(variances + eps), dtype)};
}

}  // namespace eagerly::ops
