// The hidden pooling ops. Their composites pool one axis after another.
#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/pooling.h"
#include "spans.h"
#include "windows.h"

namespace eagerly::ops {
namespace {

bool are_adaptive(const Windows& windows) { return windows.kernel.empty(); }

Windows undilated(IntList count, IntList kernel_size, IntList stride, IntList padding) {
  static constexpr std::array<int64_t, 3> kOnes{1, 1, 1};
  return {count, kernel_size, stride, padding, {kOnes.data(), std::min(kernel_size.size(), kOnes.size())}};
}

// The first position of a window within the input, and how many of its taps lie there.
std::array<int64_t, 2> bounds_of_window(const Windows& windows, int64_t axis, int64_t length, int64_t window) {
  if (are_adaptive(windows)) {
    const int64_t first = window * length / windows.count[axis];
    return {first, ((window + 1) * length - 1) / windows.count[axis] + 1 - first};
  }
  const int64_t step = windows.dilation[axis];
  const int64_t start = window * windows.stride[axis] - windows.padding[axis];
  const int64_t first = start >= 0 ? start : start + (step - 1 - start) / step * step;
  const int64_t end = std::min(start + windows.extent(axis), length);
  return {first, end > first ? (end - first - 1) / step + 1 : 0};
}

Shape shape_after_pooling(const char* op, IntList shape, const Windows& windows) {
  require(windows.axes() >= 1 && windows.axes() <= std::min<int64_t>(std::ssize(shape), 3),
          "{}: cannot pool the shape {} to {}", op, shape, windows.count);
  if (are_adaptive(windows)) {
    require(windows.stride.empty() && windows.padding.empty() && windows.dilation.empty(),
            "{}: adaptive windows have no stride, padding or dilation", op);
  } else {
    require_windows(op, windows);
  }
  for (int64_t axis = 0; axis < windows.axes(); ++axis) {
    const int64_t length = shape.last(windows.axes())[axis];
    const int64_t count = windows.count[axis];
    int64_t reach = 0;
    require(length > 0 && count >= 0 && !__builtin_mul_overflow(length, are_adaptive(windows) ? count : 1, &reach),
            "{}: cannot pool the shape {} to {}", op, shape, windows.count);
    if (are_adaptive(windows) || count == 0) continue;
    // Between the first window and the last, only a dilation longer than the input can step over all of it.
    const int64_t step = windows.dilation[axis] > length ? 1 : std::max<int64_t>(count - 1, 1);
    for (int64_t window = 0; window < count; window += step) {
      require(bounds_of_window(windows, axis, length, window)[1] > 0,
              "{}: a window of the size {} with the dilation {} covers only padding of the shape {}", op,
              windows.kernel, windows.dilation, shape);
    }
  }
  return with_last_sizes(shape, windows.count);
}

Spans spans_of_windows(const Windows& windows, int64_t axis, int64_t length, Device device) {
  Shape bounds;
  for (int64_t window = 0; window < windows.count[axis]; ++window) {
    bounds.append(bounds_of_window(windows, axis, length, window));
  }
  return {bounds, are_adaptive(windows) ? 1 : windows.dilation[axis], device};
}

// What the sum of each window is divided by, in int64.
Tensor window_divisors(IntList shape, const Windows& windows, bool count_include_pad, std::optional<int64_t> divisor,
                       Device device) {
  Tensor divisors = full({}, divisor.value_or(1), DType::kInt64, device);
  for (int64_t axis = 0; axis < windows.axes() && !divisor; ++axis) {
    const int64_t length = shape.last(windows.axes())[axis];
    const auto write = [&](int64_t* sizes) {
      for (int64_t window = 0; window < windows.count[axis]; ++window) {
        sizes[window] =
            count_include_pad && !are_adaptive(windows)
                ? std::min(windows.kernel[axis], length + 2 * windows.padding[axis] - window * windows.stride[axis])
                : bounds_of_window(windows, axis, length, window)[1];
      }
    };
    divisors = unsqueeze(divisors, -1) * host_table<int64_t>({windows.count[axis]}, DType::kInt64, device, write);
  }
  return divisors;
}

// Where along `dim` the maximum is: the first of equals, or the last NaN.
Tensor winning_tap(const Tensor& taps, int64_t dim) {
  Tensor first = argmax(taps, dim, /*keepdim=*/true);
  if (!is_floating(taps.dtype())) return first;
  const Tensor order = before_dims(arange(taps.size(dim), DType::kInt64, taps.device()), taps.rank() - 1 - dim);
  return amax(where(isnan(taps), order, first), {dim}, /*keepdim=*/true);
}

}  // namespace

std::array<TensorSpec, 2> max_pool_shape(const Tensor& input, IntList count, IntList kernel_size, IntList stride,
                                         IntList padding, IntList dilation) {
  const TensorSpec values = max_pool_values_shape(input, count, kernel_size, stride, padding, dilation);
  return {values, {values.shape, DType::kInt64}};
}

TensorSpec max_pool_values_shape(const Tensor& input, IntList count, IntList kernel_size, IntList stride,
                                 IntList padding, IntList dilation) {
  return {shape_after_pooling("max_pool", input.shape(), {count, kernel_size, stride, padding, dilation}),
          input.dtype()};
}

std::array<Tensor, 2> max_pool_composite(const Tensor& input, IntList count, IntList kernel_size, IntList stride,
                                         IntList padding, IntList dilation) {
  const Windows windows{count, kernel_size, stride, padding, dilation};
  const IntList lengths = input.shape().last(windows.axes());
  Tensor values = input;
  Tensor indices = expand(view(arange(product(lengths), DType::kInt64, input.device()), lengths), input.shape());
  // From the last axis backward, ties go to the first element in row-major order.
  for (int64_t axis = windows.axes() - 1; axis >= 0; --axis) {
    const int64_t dim = input.rank() - windows.axes() + axis;
    const Spans spans = spans_of_windows(windows, axis, lengths[axis], input.device());
    const Tensor taps = _take(values, dim, spans.positions());
    const Tensor winner = winning_tap(taps, dim + 1);
    values = squeeze(gather(taps, dim + 1, winner), IntList{dim + 1});
    indices = squeeze(gather(_take(indices, dim, spans.positions()), dim + 1, winner), IntList{dim + 1});
  }
  return {values, indices};
}

TensorSpec max_pool_backward_shape(const Tensor& upstream, const Tensor& indices, IntList size, IntList count) {
  require(count.size() <= size.size() && same_shape(upstream.shape(), with_last_sizes(size, count)) &&
              same_shape(indices.shape(), upstream.shape()),
          "max_pool backward: the gradient {} and the indices {} are not the shape {} pooled to {}", upstream.shape(),
          indices.shape(), size, count);
  require(indices.dtype() == DType::kInt64, "max_pool backward: expected int64 indices, got {}", indices.dtype());
  require_valid_sizes(size);
  return {Shape(size), upstream.dtype()};
}

Tensor max_pool_backward_composite(const Tensor& upstream, const Tensor& indices, IntList size, IntList count) {
  const Shape flat = with_flat_axes(upstream.shape(), std::ssize(count));
  const Tensor blank = new_zeros(upstream, with_flat_axes(size, std::ssize(count)));
  return view(scatter_add(blank, -1, reshape(indices, flat), reshape(upstream, flat)), size);
}

TensorSpec avg_pool_shape(const Tensor& input, IntList count, IntList kernel_size, IntList stride, IntList padding,
                          bool /*count_include_pad*/, std::optional<int64_t> divisor) {
  require(divisor != 0, "avg_pool: divisor must be not zero");
  return {shape_after_pooling("avg_pool", input.shape(), undilated(count, kernel_size, stride, padding)),
          input.dtype()};
}

Tensor avg_pool_composite(const Tensor& input, IntList count, IntList kernel_size, IntList stride, IntList padding,
                          bool count_include_pad, std::optional<int64_t> divisor) {
  const Windows windows = undilated(count, kernel_size, stride, padding);
  Tensor total = input;
  for (int64_t axis = 0; axis < windows.axes(); ++axis) {
    const int64_t dim = input.rank() - windows.axes() + axis;
    total = sum_over_spans(total, dim, spans_of_windows(windows, axis, input.size(dim), input.device()));
  }
  const Tensor divisors = window_divisors(input.shape(), windows, count_include_pad, divisor, input.device());
  if (is_floating(input.dtype())) return total / convert(divisors, total.dtype());
  return floor_divide(abs(total), abs(divisors)) * sign(total) * sign(divisors);
}

TensorSpec avg_pool_backward_shape(const Tensor& upstream, IntList size, IntList count, IntList kernel_size,
                                   IntList stride, IntList padding, bool /*count_include_pad*/,
                                   std::optional<int64_t> divisor) {
  require(divisor != 0, "avg_pool: divisor must be not zero");
  const Shape pooled = shape_after_pooling("avg_pool", size, undilated(count, kernel_size, stride, padding));
  require(same_shape(upstream.shape(), pooled), "avg_pool backward: the gradient {} must have the shape {}",
          upstream.shape(), pooled);
  return {Shape(size), upstream.dtype()};
}

Tensor avg_pool_backward_composite(const Tensor& upstream, IntList size, IntList count, IntList kernel_size,
                                   IntList stride, IntList padding, bool count_include_pad,
                                   std::optional<int64_t> divisor) {
  if (upstream.numel() == 0) return new_zeros(upstream, size);
  const Windows windows = undilated(count, kernel_size, stride, padding);
  const Device device = upstream.device();
  Tensor total =
      upstream / convert(window_divisors(size, windows, count_include_pad, divisor, device), upstream.dtype());
  for (int64_t axis = 0; axis < windows.axes(); ++axis) {
    const int64_t dim = upstream.rank() - windows.axes() + axis;
    total = spread_over_spans(total, dim, size[dim], spans_of_windows(windows, axis, size[dim], device));
  }
  return total;
}

}  // namespace eagerly::ops
