// The loops of the backend's own convolution: products with a matrix whose rows are shifts within a few planes.
#pragma once

#include <array>
#include <cstdint>

#include "target.h"

namespace eagerly::cpu {

using BoxSizes = std::array<int64_t, 4>;
using BoxStrides = std::array<int64_t, 4>;

// Every row that the products read or write is taken to be a multiple of this many elements long.
constexpr int64_t kRowUnit = 16;

// A weight, and the start of the row that it multiplies.
struct Term {
  int64_t weight;
  int64_t row;
};

struct ShiftedProduct {
  const Term* terms;
  int64_t term_count;
  int64_t rows;
  int64_t length;
  int64_t weight_stride;  // from one of the `rows` to the next, like the following one
  int64_t stride;
};

template <class T>
struct ShiftedLoops {
  // result[r * stride + i] = bias[r] + the sum over the terms of weights[r * weight_stride + weight] * planes[row + i].
  // `bias` may be null.
  void (*multiply)(const ShiftedProduct& product, const T* weights, const T* planes, const T* bias, T* result);
  // weights[r * weight_stride + weight] += the sum over i of upstream[r * stride + i] * planes[row + i]
  void (*correlate)(const ShiftedProduct& product, const T* upstream, const T* planes, T* weights);

  // The elements of a line are adjacent in `to` when copying, and in `from` when adding.
  using Move = void (*)(const BoxSizes& sizes, T* to, const BoxStrides& to_strides, const T* from,
                        const BoxStrides& from_strides);
  Move copy_box;
  Move add_box;
};

struct AllShiftedLoops {
  ShiftedLoops<float> floats;
  ShiftedLoops<double> doubles;
};

const AllShiftedLoops& shifted_loops_for(Target target);

}  // namespace eagerly::cpu
