// The shape rules of _attention and its gradients, and their composites, which build the whole matrix of scores.
#include <limits>

#include "checks.h"
#include "eagerly/ops/families/attention.h"
#include "eagerly/ops/families/dropout.h"
#include "eagerly/ops/families/matmul.h"

namespace eagerly::ops {
namespace {

constexpr const char* kAttention = "scaled_dot_product_attention";
constexpr double kMasked = -std::numeric_limits<double>::infinity();

// One call, with its tensors as `(batch, query heads, length, size)`.
class AttentionWeights {
 public:
  AttentionWeights(const Tensor& query, const Tensor& key, const Tensor& mask, double scale, bool is_causal,
                   bool interleaved)
      : interleaved_(interleaved),
        heads_(query.size(interleaved ? 2 : 1)),
        shared_heads_(key.size(interleaved ? 2 : 1)) {
    Tensor scores = matmul(arranged(query), transpose(repeated(key), 2, 3)) * scale;
    if (mask.defined())
      scores = scores + convert(mask.dtype() == DType::kBool ? where(mask, 0.0, kMasked) : mask, scores.dtype());
    if (is_causal) {
      const auto positions = [&](int64_t dim) { return arange(scores.size(dim), std::nullopt, scores.device()); };
      scores = masked_fill(scores, lt(unsqueeze(positions(2), 1), positions(3)), kMasked);
    }
    const Tensor peak = scores.size(3) == 0 ? sum(detach(scores), {3}, true) : amax(detach(scores), {3}, true);
    shift = where(eq(peak, kMasked), 0, peak);
    const Tensor powers = exp(scores - shift);
    total = sum(powers, {3}, /*keepdim=*/true);
    weights = powers / where(eq(total, 0), 1, total);
  }

  // From the op's order of dimensions to this one, and back.
  Tensor arranged(const Tensor& tensor) const { return interleaved_ ? transpose(tensor, 1, 2) : tensor; }

  // A key or value for each of the query's heads.
  Tensor repeated(const Tensor& shared) const {
    Tensor tensor = arranged(shared);
    if (heads_ == shared_heads_) return tensor;
    return flatten(expand(unsqueeze(tensor, 2), {-1, -1, heads_ / shared_heads_, -1, -1}), 1, 2);
  }

  // The gradient of `repeated`.
  Tensor gathered(const Tensor& tensor) const {
    if (heads_ == shared_heads_) return arranged(tensor);
    const Shape grouped{tensor.size(0), shared_heads_, heads_ / shared_heads_, tensor.size(2), tensor.size(3)};
    return arranged(sum(reshape(tensor, grouped), {2}));
  }

  Tensor shift;
  Tensor total;
  Tensor weights;

 private:
  bool interleaved_;
  int64_t heads_;
  int64_t shared_heads_;
};

Tensor dropped_weights(const Tensor& weights, double p, int64_t seed, int64_t offset) {
  return p > 0 ? _dropout(weights, p, seed, offset) : weights;
}

Tensor score_gradients(const AttentionWeights& call, const Tensor& upstream, const Tensor& value, double p,
                       int64_t seed, int64_t offset) {
  const Tensor of_kept = matmul(call.arranged(upstream), transpose(call.repeated(value), 2, 3));
  const Tensor of_weights = dropped_weights(of_kept, p, seed, offset);
  return call.weights * (of_weights - sum(of_weights * call.weights, {3}, /*keepdim=*/true));
}

void require_like_result(const Tensor& tensor, const TensorSpec& result) {
  require(same_shape(tensor.shape(), result.shape) && tensor.dtype() == result.dtype,
          "{} backward: got a {} tensor of shape {} for a {} result of shape {}", kAttention, tensor.dtype(),
          tensor.shape(), result.dtype, result.shape);
}

}  // namespace

std::array<TensorSpec, 3> fused_attention_shape(const Tensor& query, const Tensor& key, const Tensor& value,
                                                const Tensor& mask, double /*scale*/, bool /*is_causal*/,
                                                bool interleaved, double p, int64_t /*seed*/, int64_t /*offset*/) {
  for (const Tensor* tensor : {&query, &key, &value}) require_rank(kAttention, *tensor, 4);
  require(query.dtype() == key.dtype() && query.dtype() == value.dtype(),
          "{}: query, key and value must have the same dtype, got {}, {} and {}", kAttention, query.dtype(),
          key.dtype(), value.dtype());
  const int64_t head_dim = interleaved ? 2 : 1;
  const int64_t length_dim = 3 - head_dim;
  const int64_t heads = query.size(head_dim);
  const int64_t shared_heads = key.size(head_dim);
  require(query.size(3) == key.size(3), "{}: query and key must have the same last size, got {} and {}", kAttention,
          query.size(3), key.size(3));
  require(key.size(length_dim) == value.size(length_dim), "{}: there are {} keys, but {} values", kAttention,
          key.size(length_dim), value.size(length_dim));
  require(query.size(0) == key.size(0) && same_shape(key.shape().first(3), value.shape().first(3)) &&
              (heads == shared_heads || (shared_heads > 0 && heads % shared_heads == 0)),
          "{}: the batches and heads of {}, {} and {} do not match", kAttention, query.shape(), key.shape(),
          value.shape());
  require(p >= 0 && p <= 1, "{}: dropout probability has to be between 0 and 1, but got {}", kAttention, p);
  const Shape scores{query.size(0), heads, query.size(length_dim), key.size(length_dim)};
  if (mask.defined()) {
    require(mask.dtype() == DType::kBool || mask.dtype() == DType::kFloat32 || mask.dtype() == query.dtype(),
            "{}: attn_mask must be bool, float32 or the query's {}, got {}", kAttention, query.dtype(), mask.dtype());
    require(broadcasts_to(mask.shape(), scores), "{}: attn_mask {} does not broadcast to the scores {}", kAttention,
            mask.shape(), scores);
  }
  const TensorSpec statistics{{scores[0], scores[1], scores[2]}, promote_types(query.dtype(), DType::kFloat32)};
  return {TensorSpec{{query.size(0), query.size(1), query.size(2), value.size(3)}, query.dtype()}, statistics,
          statistics};
}

std::array<Tensor, 3> fused_attention_composite(const Tensor& query, const Tensor& key, const Tensor& value,
                                                const Tensor& mask, double scale, bool is_causal, bool interleaved,
                                                double p, int64_t seed, int64_t offset) {
  const AttentionWeights call(query, key, mask, scale, is_causal, interleaved);
  return {call.arranged(matmul(dropped_weights(call.weights, p, seed, offset), call.repeated(value))),
          select(call.shift, 3, 0), select(call.total, 3, 0)};
}

std::array<TensorSpec, 3> fused_attention_backward_shape(const Tensor& upstream, const Tensor& query, const Tensor& key,
                                                         const Tensor& value, const Tensor& mask, double scale,
                                                         bool is_causal, bool interleaved, double p, int64_t seed,
                                                         int64_t offset, const Tensor& output, const Tensor& shift,
                                                         const Tensor& total) {
  const auto forward = fused_attention_shape(query, key, value, mask, scale, is_causal, interleaved, p, seed, offset);
  require_like_result(upstream, forward[0]);
  require_like_result(output, forward[0]);
  require_like_result(shift, forward[1]);
  require_like_result(total, forward[2]);
  const auto like = [](const Tensor& tensor) { return TensorSpec{Shape(tensor.shape()), tensor.dtype()}; };
  return {like(query), like(key), like(value)};
}

std::array<Tensor, 3> fused_attention_backward_composite(const Tensor& upstream, const Tensor& query, const Tensor& key,
                                                         const Tensor& value, const Tensor& mask, double scale,
                                                         bool is_causal, bool interleaved, double p, int64_t seed,
                                                         int64_t offset, const Tensor& /*output*/,
                                                         const Tensor& /*shift*/, const Tensor& /*total*/) {
  const AttentionWeights call(query, key, mask, scale, is_causal, interleaved);
  const Tensor of_products = score_gradients(call, upstream, value, p, seed, offset) * scale;
  const Tensor kept = dropped_weights(call.weights, p, seed, offset);
  return {call.arranged(matmul(of_products, call.repeated(key))),
          call.gathered(matmul(transpose(of_products, 2, 3), call.arranged(query))),
          call.gathered(matmul(transpose(kept, 2, 3), call.arranged(upstream)))};
}

Tensor attention_mask_backward_composite(const Tensor& upstream, const Tensor& query, const Tensor& key,
                                         const Tensor& value, const Tensor& mask, double scale, bool is_causal,
                                         bool interleaved, double p, int64_t seed, int64_t offset) {
  require_like_result(
      upstream, fused_attention_shape(query, key, value, mask, scale, is_causal, interleaved, p, seed, offset)[0]);
  return score_gradients(AttentionWeights(query, key, mask, scale, is_causal, interleaved), upstream, value, p, seed,
                         offset);
}

}  // namespace eagerly::ops
