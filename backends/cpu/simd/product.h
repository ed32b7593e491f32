// The backend's own matrix product, for sizes at which a library's overhead dominates and for integers.
#pragma once

#include <cstdint>

#include "target.h"

namespace eagerly::cpu {

// Strides are in elements.
template <class T>
struct Matrix {
  const T* data;
  int64_t row_stride;
  int64_t column_stride;
};

// result = left * right + bias, for `left` of `rows` by `depth` and `right` of `depth` by `columns`, all positive.
template <class T>
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrix<T> left;
  Matrix<T> right;
  const T* bias;  // one adjacent element for each column, or null
  T* result;
  int64_t result_stride;
};

template <class T>
using ProductLoop = void (*)(const Product<T>& product);

struct ProductLoops {
  ProductLoop<float> floats;
  ProductLoop<double> doubles;
  ProductLoop<int64_t> integers;
};

const ProductLoops& product_loops_for(Target target);

}  // namespace eagerly::cpu
