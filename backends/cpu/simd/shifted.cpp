#include "simd/shifted.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/shifted.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {
namespace {

// Vectors are kept in C arrays, which the compiler turns into registers once the loops over them are unrolled.

// Terms are taken in blocks, so that the rows that they read stay in the first-level cache.
constexpr int64_t kTermBlock = 192;

template <class T, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const ShiftedProduct& product, const T* weights, const T* planes, const T* bias,
                                bool continues, T* result) {
  Vector<T> totals[kRows][kVectors];
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) totals[r][v] = zeros<T>();
  }
  const int64_t weight_stride = product.weight_stride;
  for (const Term *term = product.terms, *end = term + product.term_count; term != end; ++term) {
    const T* row = planes + term->row;
    const T* weight = weights + term->weight;
    Vector<T> values[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) values[v] = load(row + v * kLanes<T>);
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const Vector<T> factor = splat(weight[r * weight_stride]);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) totals[r][v] = multiply_add(factor, values[v], totals[r][v]);
    }
  }
  const int64_t stride = product.stride;
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    const Vector<T> start = splat(bias != nullptr ? bias[r] : T{0});
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      T* to = result + r * stride + v * kLanes<T>;
      store(hn::Add(totals[r][v], continues ? load(to) : start), to);
    }
  }
}

// Rows `first` to `last`, which are a multiple of kRows, from the column `at`.
template <class T, int kRows, int kVectors>
void multiply_rows(const ShiftedProduct& product, const T* weights, const T* planes, const T* bias, bool continues,
                   T* result, int64_t first, int64_t last, int64_t at) {
  for (; at + (kVectors - 1) * kLanes<T> < product.length; at += kVectors * kLanes<T>) {
    for (int64_t r = first; r < last; r += kRows) {
      multiply_tile<T, kRows, kVectors>(product, weights + r * product.weight_stride, planes + at,
                                        bias != nullptr ? bias + r : nullptr, continues,
                                        result + r * product.stride + at);
    }
  }
  if constexpr (kVectors > 1) {
    multiply_rows<T, kRows, (kVectors + 1) / 2>(product, weights, planes, bias, continues, result, first, last, at);
  }
}

template <class T>
void multiply(const ShiftedProduct& product, const T* weights, const T* planes, const T* bias, T* result) {
  const int64_t tiled = product.rows / 4 * 4;
  ShiftedProduct block = product;
  for (int64_t done = 0; done < product.term_count; done += kTermBlock) {
    block.terms = product.terms + done;
    block.term_count = std::min(kTermBlock, product.term_count - done);
    if (tiled > 0) multiply_rows<T, 4, 3>(block, weights, planes, bias, done > 0, result, 0, tiled, 0);
    constexpr std::array kRemainders{multiply_rows<T, 1, 8>, multiply_rows<T, 2, 4>, multiply_rows<T, 3, 3>};
    if (tiled < product.rows) {
      kRemainders[product.rows - tiled - 1](block, weights, planes, bias, done > 0, result, tiled, product.rows, 0);
    }
  }
}

template <class T, int kRows, int kTerms>
HWY_NOINLINE void correlate_tile(const ShiftedProduct& product, const Term* terms, const T* upstream, const T* planes,
                                 T* weights) {
  Vector<T> totals[kRows][kTerms];
  const T* rows[kTerms];
#pragma GCC unroll 9
  for (int t = 0; t < kTerms; ++t) {
    rows[t] = planes + terms[t].row;
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) totals[r][t] = zeros<T>();
  }
  const int64_t stride = product.stride;
  const auto accumulate = [&](int64_t at, auto read) EAGERLY_INLINE_LAMBDA {
    Vector<T> values[kTerms];
#pragma GCC unroll 9
    for (int t = 0; t < kTerms; ++t) values[t] = read(rows[t] + at);
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
      Vector<T> factors = load(upstream + r * stride + at);
#if EAGERLY_X86_VECTORS
      asm("" : "+v"(factors.raw));  // or the compiler loads it again for each term
#endif
#pragma GCC unroll 9
      for (int t = 0; t < kTerms; ++t) totals[r][t] = multiply_add(factors, values[t], totals[r][t]);
    }
  };
  const int64_t last = (product.length - 1) / kLanes<T> * kLanes<T>;
  for (int64_t at = 0; at < last; at += kLanes<T>) {
    accumulate(at, [](const T* from) EAGERLY_INLINE_LAMBDA { return load(from); });
  }
  // What follows a row belongs to another channel, whose NaNs must not leak.
  const Mask<T> within = first_lanes<T>(product.length - last);
  accumulate(last, [&](const T* from) EAGERLY_INLINE_LAMBDA { return hn::IfThenElseZero(within, load(from)); });
#pragma GCC unroll 4
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 9
    for (int t = 0; t < kTerms; ++t) weights[r * product.weight_stride + terms[t].weight] += sum_of_lanes(totals[r][t]);
  }
}

// Rows `first` to `last`, which are a multiple of kRows, from the term `at`.
template <class T, int kRows, int kTerms>
void correlate_rows(const ShiftedProduct& product, const T* upstream, const T* planes, T* weights, int64_t first,
                    int64_t last, int64_t at) {
  const int64_t end = at + (product.term_count - at) / kTerms * kTerms;
  for (int64_t r = first; r < last; r += kRows) {
    for (int64_t t = at; t < end; t += kTerms) {
      correlate_tile<T, kRows, kTerms>(product, product.terms + t, upstream + r * product.stride, planes,
                                       weights + r * product.weight_stride);
    }
  }
  if constexpr (kTerms > 1) correlate_rows<T, kRows, kTerms / 3>(product, upstream, planes, weights, first, last, end);
}

template <class T>
void correlate(const ShiftedProduct& product, const T* upstream, const T* planes, T* weights) {
  // In blocks, for the cache and to keep the sums accurate.
  constexpr int64_t kBlock = 1024;
  const int64_t tiled = product.rows / 4 * 4;
  ShiftedProduct block = product;
  for (int64_t at = 0; at < product.length; at += kBlock) {
    block.length = std::min(kBlock, product.length - at);
    correlate_rows<T, 4, 3>(block, upstream + at, planes + at, weights, 0, tiled, 0);
    correlate_rows<T, 1, 9>(block, upstream + at, planes + at, weights, tiled, product.rows, 0);
  }
}

template <class T, class MoveLine>
HWY_INLINE void for_each_line(const BoxSizes& sizes, T* to, const BoxStrides& to_strides, const T* from,
                              const BoxStrides& from_strides, const MoveLine& move) {
  const auto [planes, slices, lines, count] = sizes;
  const int64_t to_step = to_strides[2];
  const int64_t from_step = from_strides[2];
  for (int64_t plane = 0; plane < planes; ++plane) {
    for (int64_t slice = 0; slice < slices; ++slice) {
      T* target = to + plane * to_strides[0] + slice * to_strides[1];
      const T* source = from + plane * from_strides[0] + slice * from_strides[1];
      for (int64_t line = 0; line < lines; ++line, target += to_step, source += from_step) move(target, source);
    }
  }
}

// Lines of adjacent elements, at least a vector of `Lanes` long. A line's last vector overlaps the one before.
template <bool kAdds, class Lanes, class T>
HWY_INLINE void move_vectors(Lanes lanes, const BoxSizes& sizes, T* to, const BoxStrides& to_strides, const T* from,
                             const BoxStrides& from_strides) {
  constexpr int64_t kWidth = hn::MaxLanes(Lanes());
  const int64_t last = sizes[3] - kWidth;
  for_each_line(sizes, to, to_strides, from, from_strides, [=](T* target, const T* source) EAGERLY_INLINE_LAMBDA {
    const auto moved = [&](int64_t i) EAGERLY_INLINE_LAMBDA {
      const auto values = hn::LoadU(lanes, source + i);
      return kAdds ? hn::Add(values, hn::LoadU(lanes, target + i)) : values;
    };
    const auto tail = moved(last);
    for (int64_t i = 0; i < last; i += kWidth) hn::StoreU(moved(i), lanes, target + i);
    hn::StoreU(tail, lanes, target + last);
  });
}

template <class T, bool kAdds>
void move_box(const BoxSizes& sizes, T* to, const BoxStrides& to_strides, const T* from,
              const BoxStrides& from_strides) {
  const int64_t count = sizes[3];
  const int64_t step = kAdds ? to_strides[3] : from_strides[3];
  if (step == 1 && count >= kLanes<T>) return move_vectors<kAdds>(Tag<T>(), sizes, to, to_strides, from, from_strides);
  if (step == 1 && count >= 4) {
    return move_vectors<kAdds>(hn::CappedTag<T, 4>(), sizes, to, to_strides, from, from_strides);
  }
  for_each_line(sizes, to, to_strides, from, from_strides, [=](T* target, const T* source) EAGERLY_INLINE_LAMBDA {
    int64_t i = 0;
#if EAGERLY_X86_VECTORS
    if (!kAdds && step == 2) {
      for (; i + kLanes<T> < count; i += kLanes<T>) {
        store(hn::ConcatEven(Tag<T>(), load(source + 2 * i + kLanes<T>), load(source + 2 * i)), target + i);
      }
    }
#endif
#pragma GCC unroll 4
    for (; i < count; ++i) {
      if (kAdds) {
        target[i * step] += source[i];
      } else {
        target[i] = source[i * step];
      }
    }
  });
}

template <class T>
constexpr ShiftedLoops<T> kLoopsOf{multiply<T>, correlate<T>, move_box<T, false>, move_box<T, true>};
constexpr AllShiftedLoops kLoops{kLoopsOf<float>, kLoopsOf<double>};

}  // namespace
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eagerly::cpu {

const AllShiftedLoops& shifted_loops_for(Target target) { return *EAGERLY_FOR_TARGET(target, kLoops); }

}  // namespace eagerly::cpu
#endif
