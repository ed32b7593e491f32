#include "windows.h"

#include <algorithm>

namespace eagerly::ops {
namespace {

// Products of two steps, and sums of those and a length, fit in int64.
constexpr int64_t kLargestStep = (int64_t{1} << 31) - 1;
constexpr int64_t kLargestLength = int64_t{1} << 60;

void require_steps(const char* op, const char* name, IntList steps, int64_t least, size_t axes) {
  require(steps.size() == axes, "{}: {} must have {} items, got {}", op, name, axes, steps);
  for (const int64_t step : steps) {
    require(step >= least, "{}: {} must be {}, got {}", op, name, least == 0 ? "non-negative" : "greater than zero",
            steps);
    require(step <= kLargestStep, "{}: {} must be below 2^31, got {}", op, name, steps);
  }
}

void require_window_steps(const char* op, const Windows& windows, size_t axes) {
  require(axes >= 1 && axes <= 3, "{}: windows slide over 1 to 3 dimensions, got {}", op, axes);
  require_steps(op, "kernel_size", windows.kernel, 1, axes);
  require_steps(op, "stride", windows.stride, 1, axes);
  require_steps(op, "padding", windows.padding, 0, axes);
  require_steps(op, "dilation", windows.dilation, 1, axes);
}

}  // namespace

Shape per_axis(const char* op, const char* name, IntList given, int64_t axes) {
  if (given.size() == 1) return Shape(axes, given[0]);
  require(std::ssize(given) == axes, "{}: {} must be one int or a list of {}, got {}", op, name, axes, given);
  return Shape(given);
}

void require_windows(const char* op, const Windows& windows) {
  require_window_steps(op, windows, windows.count.size());
  for (int64_t axis = 0; axis < windows.axes(); ++axis) {
    int64_t reach = 0;
    require(windows.count[axis] >= 0 && !__builtin_mul_overflow(windows.count[axis], windows.stride[axis], &reach) &&
                reach <= kLargestLength,
            "{}: cannot place {} windows with the stride {}", op, windows.count, windows.stride);
  }
}

Shape count_windows(const char* op, IntList lengths, const Windows& windows, bool ceil_mode) {
  require_window_steps(op, windows, lengths.size());
  Shape count;
  for (int64_t axis = 0; axis < std::ssize(lengths); ++axis) {
    const int64_t length = lengths[axis];
    const int64_t stride = windows.stride[axis];
    require(length >= 0 && length <= kLargestLength, "{}: the size {} is out of range", op, lengths);
    const int64_t room = length + 2 * windows.padding[axis] - windows.extent(axis) + (ceil_mode ? stride - 1 : 0);
    require(room >= 0,
            "{}: Output size is too small: the kernel {} with the dilation {} does not fit into the input {} with the "
            "padding {}",
            op, windows.kernel, windows.dilation, lengths, windows.padding);
    const int64_t last = room / stride;
    const bool starts_past_the_input = ceil_mode && last * stride >= length + windows.padding[axis];
    count.push_back(starts_past_the_input ? last : last + 1);
  }
  return count;
}

void require_images(const char* op, const Tensor& input, int64_t axes) {
  require(input.rank() == axes + 1 || input.rank() == axes + 2,
          "{}: Expected {}D (unbatched) or {}D (batched) input, got the shape {}", op, axes + 1, axes + 2,
          input.shape());
}

void require_pixels(const char* op, const Tensor& input, int64_t axes) {
  require_images(op, input, axes);
  require(product(input.shape().last(axes + 1)) > 0, "{}: only the batch dimension may be empty, got the shape {}", op,
          input.shape());
}

Shape with_last_sizes(IntList shape, IntList last) {
  Shape changed(shape);
  std::ranges::copy(last, changed.end() - last.size());
  return changed;
}

Shape with_flat_axes(IntList shape, int64_t axes) {
  Shape flat(shape.first(shape.size() - axes));
  flat.push_back(product(shape.last(axes)));
  return flat;
}

}  // namespace eagerly::ops
