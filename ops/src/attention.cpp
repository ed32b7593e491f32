// scaled_dot_product_attention, which brings its arguments into the four dimensions of the fused op.
#include "eagerly/ops/families/attention.h"

#include <algorithm>
#include <cmath>

#include "checks.h"
#include "eagerly/ops/families/memory_order.h"
#include "eagerly/ops/random.h"

namespace eagerly::ops {
namespace {

constexpr const char* kAttention = "scaled_dot_product_attention";

int64_t head_count(const Tensor& tensor) { return tensor.rank() > 2 ? tensor.size(tensor.rank() - 3) : 1; }

IntList batch_sizes(const Tensor& tensor) { return tensor.shape().first(std::max<int64_t>(tensor.rank() - 3, 0)); }

// The tensor as `(batch, heads, length, size)`, with each of its own heads repeated as often as that takes.
Tensor with_heads(const Tensor& tensor, IntList batch, int64_t heads) {
  const int64_t own = head_count(tensor);
  const IntList matrix = tensor.shape().last(2);
  const Shape target{product(batch), heads, matrix[0], matrix[1]};
  if (own == heads && same_shape(batch_sizes(tensor), batch)) {
    return tensor.rank() == 4 ? tensor : reshape(tensor, target);
  }
  Shape repeated(batch);
  repeated.append(IntList{own, own == 0 ? 1 : heads / own, matrix[0], matrix[1]});
  return reshape(expand(unsqueeze(tensor, -3), repeated), target);
}

// The heads of the query, and those that the key and the value are brought to.
std::array<int64_t, 2> common_heads(const Tensor& query, const Tensor& key, const Tensor& value, bool enable_gqa) {
  Shape heads{head_count(query)};
  for (const Tensor* shared : {&key, &value}) {
    const int64_t own = head_count(*shared);
    if (!enable_gqa) {
      broadcast_with(kAttention, heads, {own});
      continue;
    }
    wrap_dim(kAttention, -3, std::min(query.rank(), shared->rank()));
    require(own == heads[0] || (own > 0 && heads[0] % own == 0),
            "{}: the number of heads in key and value must divide that in query, got {} and {}", kAttention, own,
            heads[0]);
  }
  return {heads[0], head_count(key) == head_count(value) ? head_count(key) : heads[0]};
}

Tensor mask_for_heads(const Tensor& mask, IntList batch, IntList scores) {
  if (!mask.defined() || batch.size() <= 1) return mask;
  Shape whole(batch);
  whole.append(scores);
  require(broadcasts_to(mask.shape(), whole), "{}: attn_mask {} does not broadcast to the scores {}", kAttention,
          mask.shape(), whole);
  return mask.rank() <= 3 ? mask : with_heads(mask, batch, head_count(mask));
}

}  // namespace

Tensor attention_composite(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& attn_mask,
                           double dropout_p, bool is_causal, std::optional<double> scale, bool enable_gqa) {
  require(std::min({query.rank(), key.rank(), value.rank()}) >= 2,
          "{}: query, key and value must all be at least 2 dimensional, got {}, {} and {}", kAttention, query.shape(),
          key.shape(), value.shape());
  require(!is_causal || !attn_mask.defined(), "{}: Explicit attn_mask should not be set when is_causal=True",
          kAttention);
  Shape batch(batch_sizes(query));
  broadcast_with(kAttention, batch, batch_sizes(key));
  broadcast_with(kAttention, batch, batch_sizes(value));
  require_valid_sizes(batch);
  const auto [heads, shared_heads] = common_heads(query, key, value, enable_gqa);
  const Tensor q = with_heads(query, batch, heads);
  const Tensor k = with_heads(key, batch, shared_heads);
  const Tensor v = with_heads(value, batch, shared_heads);
  const Tensor mask = mask_for_heads(attn_mask, batch, {heads, q.size(2), k.size(2)});
  const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(std::max<int64_t>(q.size(3), 1))));
  RandomPosition at{0, 0};
  if (dropout_p > 0) {
    const Shape weights{q.size(0), heads, q.size(2), k.size(2)};
    require_valid_sizes(weights);
    at = default_generator().reserve(product(weights));
  }

  // Heads that were split from one projection are merged again afterwards, which is free if the result and the
  // gradients keep their order in memory.
  const bool interleaved = heads > 1 && q.size(2) > 1 && q.stride(1) != 0 && q.stride(1) < q.stride(2);
  const auto arranged = [&](const Tensor& tensor) { return interleaved ? transpose(tensor, 1, 2) : tensor; };
  Tensor output = _attention(arranged(q), arranged(k), arranged(v), mask, factor, is_causal, interleaved, dropout_p,
                             at.seed, at.offset)[0];
  if (interleaved) output = _permute_result(output, {0, 2, 1, 3});
  const int64_t rank = std::max({query.rank(), key.rank(), value.rank()});
  if (rank == 4) return output;
  batch.append(output.shape().last(std::min<int64_t>(rank, 3)));
  return view(output, batch);
}

}  // namespace eagerly::ops
