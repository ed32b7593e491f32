// The innermost loop of embedding_bag and of the gradient of embedding.
#pragma once

#include <cstdint>

#include "target.h"

namespace eagerly::cpu {

// result = the sum, over i below `count`, of factors[i] * the row sources[i] of the table.
template <class T>
struct RowSum {
  const T* table;
  int64_t stride;
  int64_t width;
  const int64_t* sources;
  const T* factors;  // null for ones
  int64_t count;
  int64_t known;  // how many sources can be read, to fetch the rows of later sums ahead of time
  T* result;
};

struct RowSumLoops {
  void (*floats)(const RowSum<float>& sum);
  void (*doubles)(const RowSum<double>& sum);
};

const RowSumLoops& row_sum_loops_for(Target target);

}  // namespace eagerly::cpu
