// The innermost loops of reductions. Strides are in elements, and every count is positive.
#pragma once

#include <cstdint>

#include "target.h"

namespace eagerly::cpu {

template <class T>
struct Fold {
  // out[r] folds the `length` adjacent elements of row r.
  void (*rows)(const T* in, int64_t stride, int64_t rows, int64_t length, T* out);
  // out[c] folds column c of `length` rows.
  void (*columns)(const T* in, int64_t stride, int64_t columns, int64_t length, T* out);
  // A longer row would add too many elements to each accumulator for a sum to stay accurate.
  int64_t max_row_length;
};

// NaN is the extremum, and the first of a tie wins.
template <class T>
struct Search {
  int64_t (*in_row)(const T* in, int64_t length);
  int64_t (*in_strided_row)(const T* in, int64_t stride, int64_t length);
  // Where `row` beats `best`, updates `best` and sets `positions` to `position`.
  void (*update_columns)(const T* row, int64_t columns, int64_t position, T* best, int64_t* positions);
  bool (*beats)(T candidate, T best);
};

template <class T>
struct ReduceLoops {
  Fold<T> sum;
  Fold<T> max;
  Fold<T> min;
  Search<T> argmax;
  Search<T> argmin;
};

struct AllReduceLoops {
  ReduceLoops<float> floats;
  ReduceLoops<double> doubles;
  ReduceLoops<int64_t> integers;
};

const AllReduceLoops& reduce_loops_for(Target target);

}  // namespace eagerly::cpu
