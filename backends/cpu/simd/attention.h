// The innermost loops of attention, which work on blocks that fit in cache.
#pragma once

#include <cstdint>

#include "simd/product.h"
#include "target.h"

namespace eagerly::cpu {

// Rows of adjacent elements. Unless a loop says otherwise, they are padded to a whole number of vectors, and the
// padding may hold anything.
template <class T>
struct Rows {
  T* data;
  int64_t stride;

  [[nodiscard]] T* operator[](int64_t row) const { return data + row * stride; }
  [[nodiscard]] Rows from(int64_t row) const { return {(*this)[row], stride}; }
  [[nodiscard]] Matrix<T> matrix() const { return {data, stride, 1}; }
  [[nodiscard]] Matrix<T> transposed() const { return {data, 1, stride}; }
};

// result = left * right, or with `accumulates`, result + left * right.
template <class T>
struct BlockProduct {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrix<T> left;
  Rows<T> right;
  Rows<T> result;
  bool accumulates;
};

// The products of some queries and keys, and how they become scores.
template <class T>
struct Scores {
  Rows<T> products;
  int64_t rows;
  int64_t columns;
  int64_t visible;  // how many columns the first row sees; each further row sees one more
  T scale;
  Rows<T> mask;  // null if there is none
  bool mask_is_bool;
};

// For each row of a softmax that has seen some of its keys: the largest score, the sum of the powers relative to it,
// and the values weighted by these. `outputs` is null before the first keys.
template <class T>
struct RunningSoftmax {
  T* peaks;
  T* totals;
  Rows<T> outputs;
  int64_t output_size;
};

template <class T>
struct AttentionLoops {
  int64_t lanes;
  void (*multiply)(const BlockProduct<T>& product);
  // The same with the transpose of `right`, for too few rows to repay transposing it. It needs no padding and does not
  // accumulate, and the rows of `left` are adjacent.
  void (*multiply_by_transpose)(const BlockProduct<T>& product);
  // Needs no padding.
  void (*transpose)(Rows<T> from, int64_t rows, int64_t columns, Rows<T> to);
  // Replaces the products by their powers relative to the new peaks, and rescales the earlier sums to match.
  void (*advance_softmax)(const Scores<T>& scores, const RunningSoftmax<T>& running);
  // Replaces the products by the softmax whose statistics are known.
  void (*recover_softmax)(const Scores<T>& scores, const T* shifts, const T* totals);
  // Turns the gradients of the `kept` weights into those of the products, given each row's weighted sum of them.
  // `sums` may be null if the rows are whole.
  void (*differentiate_softmax)(const Scores<T>& weights, Rows<T> kept, const T* sums, Rows<T> gradients);
};

struct AllAttentionLoops {
  AttentionLoops<float> floats;
  AttentionLoops<double> doubles;
};

const AllAttentionLoops& attention_loops_for(Target target);

}  // namespace eagerly::cpu
