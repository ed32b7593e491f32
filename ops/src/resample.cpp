// Weighted sums of adjacent elements, along one axis after another.
#include "eagerly/ops/families/interpolation.h"
#include "spans.h"
#include "windows.h"

namespace eagerly::ops {
namespace {

Shape shape_after_resampling(IntList shape, DType dtype, const Tensor& weights, IntList count, IntList spans) {
  require(!count.empty() && count.size() <= std::min<size_t>(shape.size(), 3),
          "resample: cannot resample the shape {} to {}", shape, count);
  require(weights.rank() == 2 && weights.size(0) == std::ssize(spans) / 2 && spans.size() % 2 == 0,
          "resample: the weights {} must have a row for each of {} spans", weights.shape(), spans.size() / 2);
  require(weights.dtype() == (dtype == DType::kFloat64 ? dtype : DType::kFloat32),
          "resample: weights of {} do not suit a tensor of {}", weights.dtype(), dtype);
  for (size_t axis = 0; axis < count.size(); ++axis) {
    const int64_t length = shape.last(count.size())[axis];
    require(length > 0 && count[axis] > 0 && count[axis] <= std::ssize(spans) / 2,
            "resample: too few spans or elements for the sizes {}", count);
    int64_t earliest = 0;
    int64_t earliest_end = 0;
    for (int64_t i = 0; i < count[axis]; ++i) {
      const int64_t first = spans[2 * i];
      const int64_t taps = spans[2 * i + 1];
      require(first >= earliest && taps > 0 && taps <= std::min(weights.size(1), length - first) &&
                  first + taps >= earliest_end,
              "resample: the span of {} elements from {} is out of order, or beyond the weights or the length {}", taps,
              first, length);
      earliest = first;
      earliest_end = first + taps;
    }
    spans = spans.subspan(2 * count[axis]);
  }
  require(spans.empty(), "resample: too many spans for the sizes {}", count);
  return with_last_sizes(shape, count);
}

// Calls `step(tensor, dim, spans, weights)` for each axis, and passes its result on.
template <typename Step>
Tensor along_each_axis(Tensor tensor, const Tensor& weights, IntList count, IntList bounds, const Step& step) {
  int64_t row = 0;
  for (int64_t axis = 0; axis < std::ssize(count); row += count[axis++]) {
    const Spans spans(bounds.subspan(2 * row, 2 * count[axis]), 1, tensor.device());
    const Tensor factors = narrow(narrow(weights, 0, row, count[axis]), 1, 0, spans.positions().size(1));
    tensor = step(tensor, tensor.rank() - std::ssize(count) + axis, spans, factors);
  }
  return tensor;
}

}  // namespace

TensorSpec resample_shape(const Tensor& input, const Tensor& weights, IntList count, IntList spans) {
  return {shape_after_resampling(input.shape(), input.dtype(), weights, count, spans), input.dtype()};
}

Tensor resample_composite(const Tensor& input, const Tensor& weights, IntList count, IntList spans) {
  return along_each_axis(input, weights, count, spans,
                         [](const Tensor& tensor, int64_t dim, const Spans& own, const Tensor& factors) {
                           return sum_over_spans(tensor, dim, own, factors);
                         });
}

TensorSpec resample_backward_shape(const Tensor& upstream, const Tensor& weights, IntList size, IntList count,
                                   IntList spans) {
  const Shape resampled = shape_after_resampling(size, upstream.dtype(), weights, count, spans);
  require(same_shape(upstream.shape(), resampled), "resample backward: the gradient {} must have the shape {}",
          upstream.shape(), resampled);
  return {Shape(size), upstream.dtype()};
}

Tensor resample_backward_composite(const Tensor& upstream, const Tensor& weights, IntList size, IntList count,
                                   IntList spans) {
  return along_each_axis(upstream, weights, count, spans,
                         [&](const Tensor& tensor, int64_t dim, const Spans& own, const Tensor& factors) {
                           return spread_over_spans(tensor, dim, size[dim], own, factors);
                         });
}

}  // namespace eagerly::ops
