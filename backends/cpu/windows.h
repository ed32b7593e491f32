// Windows that slide over planes of up to three dimensions.
#pragma once

#include <array>
#include <cstdint>

#include "arguments.h"
#include "simd/shifted.h"

namespace eagerly::cpu {

// Tap `k` of window `i` lies at `i * stride - padding + k * dilation`.
struct Axis {
  int64_t length = 1;
  int64_t count = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;

  bool operator==(const Axis& other) const = default;
  [[nodiscard]] int64_t extent() const { return (kernel - 1) * dilation + 1; }
  // How far the last tap lies beyond the input.
  [[nodiscard]] int64_t overhang() const { return (count - 1) * stride + extent() - padding - length; }
};

// Planes of fewer dimensions start with axes of one element.
using Axes = std::array<Axis, 3>;

inline int64_t volume(const Axes& axes, int64_t Axis::*size) { return axes[0].*size * axes[1].*size * axes[2].*size; }

// Whether a batch of `T` is dense in memory with its channels last, and not also row-major.
template <class T>
bool is_channels_last(const eg_tensor& tensor) {
  if (tensor.dtype != dtype_of<T>() || is_contiguous(tensor) || tensor.strides[1] != 1) return false;
  int64_t stride = tensor.sizes[1];
  for (int32_t dim = tensor.rank - 1; dim >= 0; --dim) {
    if (dim == 1 || tensor.sizes[dim] == 1) continue;
    if (tensor.strides[dim] != stride) return false;
    stride *= tensor.sizes[dim];
  }
  return true;
}

// `steps` are the op's stride, padding and dilation.
inline Axes axes_of(const int64_t* lengths, const int64_t* counts, const int64_t* kernel, const eg_value* steps) {
  Axes axes;
  for (int32_t i = 0; i < steps[0].count; ++i) {
    axes[3 - steps[0].count + i] = {
        lengths[i], counts[i], kernel[i], steps[0].as.integers[i], steps[1].as.integers[i], steps[2].as.integers[i]};
  }
  return axes;
}

// Each of `planes` planes has a row of columns for each tap, with an element for each window. This fills them.
template <class T>
void planes_to_columns(const ShiftedLoops<T>& loops, const Axes& axes, int64_t planes, const T* images, T* columns);
// The adjoint, which adds to `images`. The rows start `pitch` elements apart.
template <class T>
void add_columns_to_planes(const ShiftedLoops<T>& loops, const Axes& axes, int64_t planes, const T* columns,
                           int64_t pitch, T* images);

}  // namespace eagerly::cpu
