#include "spans.h"

#include "eagerly/ops/families/indexing.h"

namespace eagerly::ops {
namespace {

// The repeats are replaced, since a weight of zero would turn an infinity into NaN.
Tensor weighted_members(const Tensor& taps, int64_t later_dims, const Spans& spans, const Tensor& weights) {
  const Tensor terms = weights.defined() ? taps * before_dims(weights, later_dims) : taps;
  return where(before_dims(spans.is_member(), later_dims), terms, 0);
}

}  // namespace

Spans::Spans(IntList bounds, int64_t step, Device device) {
  int64_t longest = 0;
  for (size_t i = 1; i < bounds.size(); i += 2) longest = std::max(longest, bounds[i]);
  const Tensor pairs = host_table<int64_t>({std::ssize(bounds) / 2, 2}, DType::kInt64, device,
                                           [&](int64_t* to) { std::ranges::copy(bounds, to); });
  const Tensor taps = arange(longest, DType::kInt64, device);
  const Tensor counts = narrow(pairs, 1, 1, 1);
  positions_ = narrow(pairs, 1, 0, 1) + minimum(taps, counts - 1) * step;
  is_member_ = lt(taps, counts);
}

Tensor before_dims(const Tensor& table, int64_t count) {
  Shape shape(table.shape());
  shape.resize(shape.size() + count, 1);
  return reshape(table, shape);
}

Tensor sum_over_spans(const Tensor& input, int64_t dim, const Spans& spans, const Tensor& weights) {
  return sum(weighted_members(_take(input, dim, spans.positions()), input.rank() - 1 - dim, spans, weights), {dim + 1});
}

Tensor spread_over_spans(const Tensor& upstream, int64_t dim, int64_t length, const Spans& spans,
                         const Tensor& weights) {
  Shape shape(upstream.shape());
  shape[dim] = length;
  const Tensor shares = weighted_members(unsqueeze(upstream, dim + 1), upstream.rank() - 1 - dim, spans, weights);
  return _take_backward(shares, shape, dim, spans.positions());
}

}  // namespace eagerly::ops
