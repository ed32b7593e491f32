// The innermost loops of softmax and its relatives, over contiguous tensors.
#pragma once

#include <cstdint>

#include "target.h"

namespace eagerly::cpu {

// `count` slices of `length` elements that are `stride` apart. With a stride of 1 the slices are successive rows, and
// otherwise they are neighbouring columns.
struct SliceRange {
  int64_t count;
  int64_t length;
  int64_t stride;
};

// `second` is the forward op's output for a gradient, and otherwise unused.
template <class T>
using SliceLoop = void (*)(const T* first, const T* second, T* result, const SliceRange& range);

template <class T>
struct SoftmaxLoops {
  SliceLoop<T> softmax;
  SliceLoop<T> log_softmax;
  SliceLoop<T> softmax_backward;
  SliceLoop<T> log_softmax_backward;
  // -log_softmax(row)[target]
  T (*surprisal)(const T* row, int64_t length, int64_t target);
};

struct AllSoftmaxLoops {
  SoftmaxLoops<float> floats;
  SoftmaxLoops<double> doubles;
};

const AllSoftmaxLoops& softmax_loops_for(Target target);

}  // namespace eagerly::cpu
