// The innermost loops of the normalisation layers.
#pragma once

#include <cstdint>

#include "target.h"

namespace eagerly::cpu {

// `rows` runs of `length` adjacent elements, `stride` apart, at the same place in up to three tensors.
template <class T>
struct Tile {
  const T* input;
  const T* upstream;  // null in a forward kernel
  T* result;
  int64_t rows;
  int64_t length;
  int64_t stride;
};

// For layer_norm. The parameters may be null, and the statistics start at the tile's first row.
template <class T>
struct RowNorm {
  const T* weight;
  const T* bias;
  T* mean;
  T* rstd;
  T eps;
  bool centers;
};

// With d = input - centre, the sums of a and of a * d, where a is the upstream gradient, or d if there is none.
template <class T>
struct Sums {
  T plain;
  T product;
};

// result = (input - centre) * scale + shift + upstream * gain. The last term is there only with an upstream gradient.
template <class T>
struct Terms {
  T* centre;
  T* scale;
  T* shift;
  T* gain;

  [[nodiscard]] Terms from(int64_t index) const { return {centre + index, scale + index, shift + index, gain + index}; }
};

template <class T>
struct NormalizationLoops {
  void (*normalise_rows)(const Tile<T>& tile, const RowNorm<T>& norm);
  // Adds to the gradients of the weight and the bias, unless their pointers are null.
  void (*differentiate_rows)(const Tile<T>& tile, const RowNorm<T>& norm, Sums<T*> parameter_gradients);
  Sums<T> (*sum_tile)(const Tile<T>& tile, T centre);
  // Adds to each column's sums.
  void (*sum_columns)(const Tile<T>& tile, const T* centres, Sums<T*> sums);
  // Row r has the terms at `r * step`.
  void (*combine_rows)(const Tile<T>& tile, const Terms<T>& terms, int64_t step);
  void (*combine_columns)(const Tile<T>& tile, const Terms<T>& terms);
};

struct AllNormalizationLoops {
  NormalizationLoops<float> floats;
  NormalizationLoops<double> doubles;
};

const AllNormalizationLoops& normalization_loops_for(Target target);

}  // namespace eagerly::cpu
