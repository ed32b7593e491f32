// Windows that slide over the last one to three dimensions of a tensor, which are called its axes here.
#pragma once

#include "checks.h"

namespace eagerly::ops {

// Each list has one item for each axis. Tap `k` of window `i` lies at `i * stride - padding + k * dilation`, and
// whatever is outside the input, on either side, is padding.
struct Windows {
  IntList count;
  IntList kernel;
  IntList stride;
  IntList padding;
  IntList dilation;

  int64_t axes() const { return std::ssize(count); }
  // From a window's first tap to its last.
  int64_t extent(int64_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
};

// One item for each axis, from a list that has as many or a single one.
Shape per_axis(const char* op, const char* name, IntList given, int64_t axes);

// After this, no position of a tap overflows.
void require_windows(const char* op, const Windows& windows);

// How many windows fit into `lengths` with padding on both sides, which must be at least one. `ceil_mode` adds a last
// window that hangs over the end. The count in `windows` is not read.
Shape count_windows(const char* op, IntList lengths, const Windows& windows, bool ceil_mode = false);

// Raises unless `input` is a batch of images with channels and `axes` further dimensions, or one such image.
void require_images(const char* op, const Tensor& input, int64_t axes);
// Raises if an image is empty. A batch may be.
void require_pixels(const char* op, const Tensor& input, int64_t axes);

// `shape`, with `last` in place of as many of its sizes.
Shape with_last_sizes(IntList shape, IntList last);
// `shape`, with its last `axes` dimensions merged.
Shape with_flat_axes(IntList shape, int64_t axes);

}  // namespace eagerly::ops
