// The three ways to convolve: by shifting planes, by unfolding them into matrices, and by oneDNN.
#pragma once

#include <algorithm>
#include <cstdint>

#include "eagerly/backend.h"
#include "parallel.h"
#include "simd/blocked.h"
#include "windows.h"

namespace eagerly::cpu {

// Which of the three tensors is computed from the other two.
enum class Unknown : uint8_t { kFeatures, kImages, kWeights };

// features = weights * images. No size is zero.
struct Convolution {
  Unknown unknown;
  int64_t batch;
  int64_t groups;
  int64_t inputs;  // channels in each group, like the following
  int64_t outputs;
  Axes axes;

  bool operator==(const Convolution& other) const = default;
  [[nodiscard]] int64_t taps() const { return volume(axes, &Axis::kernel); }
  [[nodiscard]] int64_t weight_count() const { return groups * outputs * inputs * taps(); }
  [[nodiscard]] bool is_pointwise() const {
    return std::ranges::all_of(axes, [](const Axis& axis) { return axis == Axis{axis.length, axis.length}; });
  }
  // The same convolution, over one axis if it is pointwise.
  [[nodiscard]] Convolution with_merged_axes() const {
    Convolution merged = *this;
    const int64_t pixels = volume(axes, &Axis::length);
    if (is_pointwise()) merged.axes = {Axis(), Axis(), Axis{pixels, pixels}};
    return merged;
  }
  [[nodiscard]] double multiplications() const {
    return static_cast<double>(batch * groups * outputs * volume(axes, &Axis::count)) *
           static_cast<double>(inputs * taps());
  }
};

// The known tensors in the order of the op's arguments: images and weights, features and weights, or features and
// images. `bias` has an element for each channel of the result, or is null.
template <class T>
struct Operands {
  const T* first;
  const T* second;
  const T* bias;
  T* result;
};

template <class T>
struct ConvolutionLoops {
  const ShiftedLoops<T>& shifted;
  BlockedLoop<T> blocked;  // may be null
};

// Adds `count` adjacent sums of `size` elements to `total`.
template <class T>
void add_partial_weights(const eg_context& context, const ShiftedLoops<T>& loops, T* total, const T* parts,
                         int64_t count, int64_t size) {
  if (count == 0) return;
  parallel_for(context, size, size * count, kLightGrain / 4, [&](int64_t first, int64_t last) {
    loops.add_box({1, 1, count, last - first}, total + first, {0, 0, 0, 1}, parts + first, {0, 0, size, 1});
  });
}

// All three may throw std::bad_alloc.
template <class T>
void convolve_directly(eg_context* context, const ShiftedLoops<T>& loops, const Convolution& convolution,
                       const Operands<T>& operands);

// For one group, with blocked loops.
template <class T>
void convolve_by_unfolding(eg_context* context, const ConvolutionLoops<T>& loops, const Convolution& convolution,
                           const Operands<T>& operands);

// Which of the known tensors have their channels last in memory.
using ChannelsLast = std::array<bool, 2>;

// Returns false if oneDNN has no quick way.
bool convolve_by_library(eg_context* context, const Convolution& convolution, const Operands<float>& operands,
                         ChannelsLast channels_last);

}  // namespace eagerly::cpu
