#include "simd/attention.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/attention.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "simd/pieces-inl.h"
#include "simd/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {
namespace {

// A tile of the result stays in registers, of which x86 has 16 before AVX-512.
constexpr int kTileRows = 6;
constexpr int kTileVectors = HWY_ARCH_X86 && HWY_TARGET != HWY_AVX3 ? 2 : 4;

template <class T>
constexpr T kMasked = -std::numeric_limits<T>::infinity();

// One strip of columns from `row` on: in tiles of kRows rows while they fit, and then in lower ones.
template <int kRows, int kVectors, class T>
HWY_NOINLINE void multiply_strip(const BlockProduct<T>& product, int64_t row, int64_t column) {
  const int64_t left_stride = product.left.row_stride;
  const int64_t left_step = product.left.column_stride;
  const int64_t right_step = product.right.stride;
  for (; row + kRows <= product.rows; row += kRows) {
    Vector<T> totals[kRows][kVectors];
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) totals[i / kVectors][i % kVectors] = zeros<T>();
    const T* left = product.left.data + row * left_stride;
    const T* right = product.right.data + column;
    for (int64_t steps = product.depth; steps > 0; --steps, left += left_step, right += right_step) {
      Vector<T> factors[kVectors];
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) factors[v] = load(right + v * kLanes<T>);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Vector<T> factor = splat(left[r * left_stride]);
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v) totals[r][v] = hn::MulAdd(factor, factors[v], totals[r][v]);
      }
    }
    const Rows<T> result{product.result[row] + column, product.result.stride};
    if (product.accumulates) {
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i) {
        Vector<T>& total = totals[i / kVectors][i % kVectors];
        total = hn::Add(total, load(result[i / kVectors] + i % kVectors * kLanes<T>));
      }
    }
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      store(totals[i / kVectors][i % kVectors], result[i / kVectors] + i % kVectors * kLanes<T>);
    }
  }
  if constexpr (kRows > 1) {
    if (row < product.rows) multiply_strip<(kRows > 4 ? 4 : kRows / 2), kVectors>(product, row, column);
  }
}

template <int kRows, int kVectors, class T>
HWY_INLINE void multiply_columns(const BlockProduct<T>& product, int64_t column) {
  for (; column + (kVectors - 1) * kLanes<T> < product.columns; column += kVectors * kLanes<T>) {
    multiply_strip<kRows, kVectors>(product, 0, column);
  }
  if constexpr (kVectors > 1) multiply_columns<kRows, kVectors / 2>(product, column);
}

// Fewer rows take wider tiles, to have enough independent sums.
template <class T>
void multiply(const BlockProduct<T>& product) {
  if (product.rows == 1) return multiply_columns<1, 8>(product, 0);
  if (product.rows < 4) return multiply_columns<2, 4>(product, 0);
  multiply_columns<kTileRows, kTileVectors>(product, 0);
}

template <int kColumns, class T>
HWY_INLINE void multiply_by_rows(const BlockProduct<T>& product, int64_t column) {
  const Rows<T> right = product.right.from(column);
  for (int64_t row = 0; row < product.rows; ++row) {
    const T* left = product.left.data + row * product.left.row_stride;
    Vector<T> totals[kColumns];
#pragma GCC unroll 4
    for (int c = 0; c < kColumns; ++c) totals[c] = zeros<T>();
    each_piece<T>(product.depth, [&](auto piece) EAGERLY_INLINE_LAMBDA {
      const Vector<T> factors = piece.present(piece.read(left));
#pragma GCC unroll 4
      for (int c = 0; c < kColumns; ++c)
        totals[c] = hn::MulAdd(factors, piece.present(piece.read(right[c])), totals[c]);
    });
    T* result = product.result[row] + column;
#pragma GCC unroll 4
    for (int c = 0; c < kColumns; ++c) result[c] = sum_of_lanes(totals[c]);
  }
}

template <class T>
void multiply_by_transpose(const BlockProduct<T>& product) {
  int64_t column = 0;
  for (; column + 4 <= product.columns; column += 4) multiply_by_rows<4>(product, column);
  for (; column < product.columns; ++column) multiply_by_rows<1>(product, column);
}

template <class T>
HWY_INLINE void transpose_four(Rows<T> from, Rows<T> to) {
#if EAGERLY_X86_VECTORS
  if constexpr (std::is_same_v<T, float>) {
    __m128 first = _mm_loadu_ps(from[0]);
    __m128 second = _mm_loadu_ps(from[1]);
    __m128 third = _mm_loadu_ps(from[2]);
    __m128 fourth = _mm_loadu_ps(from[3]);
    _MM_TRANSPOSE4_PS(first, second, third, fourth);
    _mm_storeu_ps(to[0], first);
    _mm_storeu_ps(to[1], second);
    _mm_storeu_ps(to[2], third);
    _mm_storeu_ps(to[3], fourth);
    return;
  }
#endif
#pragma GCC unroll 16
  for (int i = 0; i < 16; ++i) to[i / 4][i % 4] = from[i % 4][i / 4];
}

template <class T>
void transpose(Rows<T> from, int64_t rows, int64_t columns, Rows<T> to) {
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / 4 * 4;
  for (int64_t row = 0; row < whole_rows; row += 4) {
    for (int64_t column = 0; column < whole_columns; column += 4) {
      transpose_four<T>({from[row] + column, from.stride}, {to[column] + row, to.stride});
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column) {
      to[column][row] = from[row][column];
    }
  }
}

// Calls `visit(scores, address)` for the vectors that a row sees, and zeroes the rest. Returns where those start.
template <class T, class Visit>
HWY_INLINE int64_t each_score(const Scores<T>& scores, int64_t row, Visit visit) {
  T* products = scores.products[row];
  const T* mask = scores.mask.data != nullptr ? scores.mask[row] : nullptr;
  const bool mask_is_bool = scores.mask_is_bool;
  const int64_t columns = scores.columns;
  const int64_t visible = std::clamp<int64_t>(scores.visible + row, 0, columns);
  const Vector<T> scale = splat(scores.scale);
  const Vector<T> masked = splat(kMasked<T>);
  const auto score = [&](int64_t at) EAGERLY_INLINE_LAMBDA {
    if (mask == nullptr) return hn::Mul(load(products + at), scale);
    const Vector<T> given = load(mask + at);
    return hn::MulAdd(load(products + at), scale,
                      mask_is_bool ? hn::IfThenElseZero(hn::Eq(given, zeros<T>()), masked) : given);
  };
  int64_t at = 0;
  for (; at + kLanes<T> <= visible; at += kLanes<T>) visit(score(at), products + at);
  if (at < visible) {
    visit(hn::IfThenElse(first_lanes<T>(visible - at), score(at), masked), products + at);
    at += kLanes<T>;
  }
  for (int64_t rest = at; rest < columns; rest += kLanes<T>) store(zeros<T>(), products + rest);
  return at;
}

// A maximum may drop NaN, which still reaches the output through the total.
template <class T>
void advance_softmax(const Scores<T>& scores, const RunningSoftmax<T>& running) {
  for (int64_t row = 0; row < scores.rows; ++row) {
    const Vector<T> earlier_peak = splat(running.peaks[row]);
    Vector<T> peak = earlier_peak;
    const int64_t end = each_score(scores, row, [&](Vector<T> values, T* address) EAGERLY_INLINE_LAMBDA {
      peak = hn::Max(peak, values);
      store(values, address);
    });
    peak = hn::MaxOfLanes(Tag<T>(), peak);
    const Vector<T> shift = hn::IfThenZeroElse(hn::Eq(peak, splat(kMasked<T>)), peak);
    T* values = scores.products[row];
    Vector<T> total = zeros<T>();
    for (int64_t at = 0; at < end; at += kLanes<T>) {
      const Vector<T> powers = leaf::exp(hn::Sub(load(values + at), shift));
      store(powers, values + at);
      total = hn::Add(total, powers);
    }
    T earlier_total = 0;
    if (running.outputs.data != nullptr) {
      const Vector<T> factor = leaf::exp(hn::Sub(earlier_peak, shift));
      T* outputs = running.outputs[row];
      for (int64_t at = 0; at < running.output_size; at += kLanes<T>) {
        store(hn::Mul(load(outputs + at), factor), outputs + at);
      }
      earlier_total = running.totals[row] * hn::GetLane(factor);
    }
    running.peaks[row] = hn::GetLane(peak);
    running.totals[row] = earlier_total + sum_of_lanes(total);
  }
}

template <class T>
void recover_softmax(const Scores<T>& scores, const T* shifts, const T* totals) {
  for (int64_t row = 0; row < scores.rows; ++row) {
    const Vector<T> shift = splat(shifts[row]);
    const Vector<T> factor = splat(totals[row] == 0 ? T{0} : 1 / totals[row]);
    each_score(scores, row, [&](Vector<T> values, T* address) EAGERLY_INLINE_LAMBDA {
      store(hn::Mul(leaf::exp(hn::Sub(values, shift)), factor), address);
    });
  }
}

template <class T>
void differentiate_softmax(const Scores<T>& weights, Rows<T> kept, const T* sums, Rows<T> gradients) {
  const Vector<T> scale = splat(weights.scale);
  const int64_t columns = weights.columns;
  for (int64_t row = 0; row < weights.rows; ++row) {
    Vector<T> sum = zeros<T>();
    if (sums == nullptr) {
      each_piece<T>(columns, [&](auto piece) EAGERLY_INLINE_LAMBDA {
        sum = hn::Add(sum, piece.present(hn::Mul(load(kept[row] + piece.at), load(gradients[row] + piece.at))));
      });
    }
    sum = sums != nullptr ? splat(sums[row]) : hn::SumOfLanes(Tag<T>(), sum);
    const T* all = weights.products[row];
    for (int64_t at = 0; at < columns; at += kLanes<T>) {
      const Vector<T> direct = hn::Mul(load(kept[row] + at), load(gradients[row] + at));
      store(hn::Mul(hn::NegMulAdd(load(all + at), sum, direct), scale), gradients[row] + at);
    }
  }
}

template <class T>
constexpr AttentionLoops<T> kLoops{kLanes<T>,          multiply<T>,        multiply_by_transpose<T>, transpose<T>,
                                   advance_softmax<T>, recover_softmax<T>, differentiate_softmax<T>};

constexpr AllAttentionLoops kAllLoops{kLoops<float>, kLoops<double>};

}  // namespace
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eagerly::cpu {

const AllAttentionLoops& attention_loops_for(Target target) { return *EAGERLY_FOR_TARGET(target, kAllLoops); }

}  // namespace eagerly::cpu
#endif
