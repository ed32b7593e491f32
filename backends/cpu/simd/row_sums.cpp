#include "simd/row_sums.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/row_sums.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {
namespace {

// The rows lie anywhere in a large table, so the processor cannot foresee them.
constexpr int64_t kLookahead = 16;

template <class T>
HWY_INLINE Vector<T> factor_of(const RowSum<T>& sum, int64_t i) {
  return splat(sum.factors != nullptr ? sum.factors[i] : T{1});
}

// Sums strips of kVectors vectors while they fit, and then narrower ones. Returns the first column that is left.
template <int kVectors, class T>
HWY_INLINE int64_t sum_strips(const RowSum<T>& sum, int64_t column) {
  constexpr int64_t kWidth = kVectors * kLanes<T>;
  for (; column + kWidth <= sum.width; column += kWidth) {
    Vector<T> totals[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) totals[v] = zeros<T>();
    const T* strip = sum.table + column;
    for (int64_t i = 0; i < sum.count; ++i) {
      const T* later = strip + sum.sources[std::min(i + kLookahead, sum.known - 1)] * sum.stride;
#pragma GCC unroll 8
      for (int64_t at = 0; at < kWidth; at += 64 / sizeof(T)) __builtin_prefetch(later + at);
      const T* row = strip + sum.sources[i] * sum.stride;
      const Vector<T> factor = factor_of(sum, i);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) totals[v] = hn::MulAdd(load(row + v * kLanes<T>), factor, totals[v]);
    }
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) store(totals[v], sum.result + column + v * kLanes<T>);
  }
  if constexpr (kVectors > 1) column = sum_strips<kVectors / 2>(sum, column);
  return column;
}

template <class T>
void sum_rows(const RowSum<T>& sum) {
  const int64_t column = sum_strips<8>(sum, 0);
  const int64_t rest = sum.width - column;
  if (rest == 0) return;
  Vector<T> total = zeros<T>();
  for (int64_t i = 0; i < sum.count; ++i) {
    total = hn::MulAdd(load_first(sum.table + sum.sources[i] * sum.stride + column, rest), factor_of(sum, i), total);
  }
  store_first(total, sum.result + column, rest);
}

constexpr RowSumLoops kLoops{sum_rows<float>, sum_rows<double>};

}  // namespace
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eagerly::cpu {

const RowSumLoops& row_sum_loops_for(Target target) { return *EAGERLY_FOR_TARGET(target, kLoops); }

}  // namespace eagerly::cpu
#endif
