#include "eagerly/ops/families/activation.h"
#include "checks.h"

namespace eagerly::ops {
namespace {

// Shifting by the maximum keeps exp from overflowing and leaves a softmax unchanged.
Tensor shifted(const Tensor& input, int64_t dim) {
  return input.numel() == 0 ? input : input - amax(detach(input), {dim}, /*keepdim=*/true);
}

}  // namespace

Tensor gelu_composite(const Tensor& input, std::string_view approximate) {
  require(approximate == "none" || approximate == "tanh", "gelu: approximate must be 'none' or 'tanh', got '{}'",
          approximate);
  return approximate == "none" ? _gelu_erf(input) : _gelu_tanh(input);
}

TensorSpec softmax_shape(const Tensor& input, int64_t dim, std::optional<DType> dtype) {
  wrap_dim("softmax", dim, input.rank());
  return {Shape(input.shape()), dtype.value_or(input.dtype())};
}

TensorSpec log_softmax_shape(const Tensor& input, int64_t dim, std::optional<DType> dtype) {
  wrap_dim("log_softmax", dim, input.rank());
  return {Shape(input.shape()), dtype.value_or(input.dtype())};
}

Tensor softmax_composite(const Tensor& input, int64_t dim, std::optional<DType> /*dtype*/) {
  const Tensor weights = exp(shifted(input, dim));
  return weights / sum(weights, {dim}, /*keepdim=*/true);
}

Tensor log_softmax_composite(const Tensor& input, int64_t dim, std::optional<DType> /*dtype*/) {
  const Tensor logits = shifted(input, dim);
  return logits - log(sum(exp(logits), {dim}, /*keepdim=*/true));
}

TensorSpec softmax_backward_shape(const Tensor& upstream, const Tensor& output, int64_t dim) {
  require(same_shape(upstream.shape(), output.shape()), "softmax backward: the gradient {} must match the output {}",
          upstream.shape(), output.shape());
  wrap_dim("softmax backward", dim, output.rank());
  return {Shape(output.shape()), same_dtype("softmax backward", upstream, output)};
}

}  // namespace eagerly::ops
