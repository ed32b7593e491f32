#include "eagerly/ops/families/activation.h"
#include "checks.h"
#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/random.h"

namespace eagerly::ops {
namespace {

// Shifting by the maximum keeps exp from overflowing and leaves a softmax unchanged.
Tensor shifted(const Tensor& input, int64_t dim) {
  return input.numel() == 0 ? input : input - amax(detach(input), {dim}, /*keepdim=*/true);
}

// PyTorch's guess, from the time before `dim` was an argument.
int64_t softmax_dim(const Tensor& input, std::optional<int64_t> dim) {
  return dim.value_or(input.rank() <= 1 || input.rank() == 3 ? 0 : 1);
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

// `_stacklevel` places a warning that PyTorch gives and Eagerly does not.
Tensor nn_softmax_composite(const Tensor& input, std::optional<int64_t> dim, int64_t /*_stacklevel*/,
                            std::optional<DType> dtype) {
  return softmax(input, softmax_dim(input, dim), dtype);
}

Tensor nn_log_softmax_composite(const Tensor& input, std::optional<int64_t> dim, int64_t /*_stacklevel*/,
                                std::optional<DType> dtype) {
  return log_softmax(input, softmax_dim(input, dim), dtype);
}

Tensor softmin_composite(const Tensor& input, std::optional<int64_t> dim, int64_t /*_stacklevel*/,
                         std::optional<DType> dtype) {
  return softmax(-convert(input, dtype.value_or(input.dtype())), softmax_dim(input, dim));
}

Tensor gumbel_softmax_composite(const Tensor& logits, Operand tau, bool hard, double eps, int64_t dim) {
  if (eps != 1e-10) fail(ErrorKind::kValue, "gumbel_softmax: eps has no effect, so leave it out; got {}", eps);
  // A draw of zero would give infinite noise.
  const Tensor noise = -log(-log(clamp_min(rand_like(logits), 1e-30)));
  Tensor soft = softmax((logits + noise) / tau, dim);
  if (!hard) return soft;
  const Tensor chosen = argmax(soft, dim, /*keepdim=*/true);
  return scatter_add(soft - detach(soft), dim, chosen, new_ones(soft, chosen.shape()));
}

Tensor glu_composite(const Tensor& input, int64_t dim) {
  require(input.rank() > 0, "glu: a 0-d tensor cannot be halved");
  const int64_t size = input.size(wrap_dim("glu", dim, input.rank()));
  require(size % 2 == 0, "glu: the size to halve must be even, but dimension {} has {}", dim, size);
  const std::vector<Tensor> halves = split_with_sizes(input, {size / 2, size / 2}, dim);
  return halves[0] * sigmoid(halves[1]);
}

}  // namespace eagerly::ops
