#include "simd/spans.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/spans.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {
namespace {

enum class Kind : uint8_t { kSum, kMaximum, kLocatedMaximum };

// Each of these makes the two vectors at `a` and `b` of one line. `from` and `to` count elements.

template <class Lanes, class T>
HWY_INLINE void sum_span(Lanes lanes, const Pass<T>& pass, const Lines<T>& lines, int64_t index, int64_t from,
                         int64_t to, int64_t a, int64_t b) {
  const Span span = pass.spans[index];
  const T* line = lines.from + from;
  const T* weights = pass.weights + span.first_weight;
  // Adding to -0 changes nothing, not even the sign of a zero.
  auto first = hn::Set(lanes, span.count == 0 ? T{0} : -T{0});
  auto second = first;
  for (int64_t tap = 0; tap < span.count; ++tap, line += lines.width) {
    const auto weight = hn::Set(lanes, weights[tap]);
    first = hn::MulAdd(weight, hn::LoadU(lanes, line + a), first);
    second = hn::MulAdd(weight, hn::LoadU(lanes, line + b), second);
  }
  if (pass.divisors != nullptr) {
    first = hn::Div(first, hn::Set(lanes, pass.divisors[index]));
    second = hn::Div(second, hn::Set(lanes, pass.divisors[index]));
  }
  hn::StoreU(first, lanes, lines.to + to + a);
  hn::StoreU(second, lanes, lines.to + to + b);
}

template <bool kLocates, class Lanes, class T>
HWY_INLINE void maximise_span(Lanes lanes, const Pass<T>& pass, const Lines<T>& lines, int64_t index, int64_t from,
                              int64_t to, int64_t a, int64_t b) {
  const hn::RebindToSigned<Lanes> integers;
  const Span span = pass.spans[index];
  const int64_t columns[2] = {a, b};
  const auto position = [&](int64_t tap, int64_t at) EAGERLY_INLINE_LAMBDA {
    const auto own =
        hn::Set(integers, static_cast<Position<T>>((span.first + tap * pass.step) * lines.position_stride));
    return lines.from_positions == nullptr ? own : hn::Add(own, hn::LoadU(integers, lines.from_positions + at));
  };
  hn::Vec<Lanes> best[2];
  hn::Vec<decltype(integers)> places[2];
#pragma GCC unroll 2
  for (int v = 0; v < 2; ++v) {
    best[v] = hn::LoadU(lanes, lines.from + from + columns[v]);
    if constexpr (kLocates) places[v] = position(0, from + columns[v]);
  }
  for (int64_t tap = 1; tap < span.count; ++tap) {
    from += pass.step * lines.width;
#pragma GCC unroll 2
    for (int v = 0; v < 2; ++v) {
      const auto values = hn::LoadU(lanes, lines.from + from + columns[v]);
      const auto wins = hn::Or(hn::Gt(values, best[v]), hn::IsNaN(values));
      best[v] = hn::IfThenElse(wins, values, best[v]);
      if constexpr (kLocates) {
        places[v] = hn::IfThenElse(hn::RebindMask(integers, wins), position(tap, from + columns[v]), places[v]);
      }
    }
  }
#pragma GCC unroll 2
  for (int v = 0; v < 2; ++v) {
    hn::StoreU(best[v], lanes, lines.to + to + columns[v]);
    if constexpr (kLocates) hn::StoreU(places[v], integers, lines.to_positions + to + columns[v]);
  }
}

// Lines are at least a vector of `Lanes` wide, and their last vectors overlap. The arguments are copies, which the
// stores cannot alias.
template <Kind kKind, class Lanes, class T>
HWY_NOINLINE void combine_in(Lanes lanes, const Pass<T> pass, const Lines<T> lines, int64_t first, int64_t last) {
  constexpr int64_t kWidth = hn::MaxLanes(Lanes());
  const int64_t tail = lines.width - kWidth;
  int64_t index = first == 0 ? 0 : first % pass.count;
  int64_t block = first == 0 ? 0 : first / pass.count * pass.length;
  for (; first < last; ++first) {
    const int64_t from = (block + pass.spans[index].first) * lines.width;
    for (int64_t at = 0; at < lines.width; at += 2 * kWidth) {
      const int64_t a = std::min(at, tail);
      const int64_t b = std::min(at + kWidth, tail);
      if constexpr (kKind == Kind::kSum) {
        sum_span(lanes, pass, lines, index, from, first * lines.width, a, b);
      } else {
        maximise_span<kKind == Kind::kLocatedMaximum>(lanes, pass, lines, index, from, first * lines.width, a, b);
      }
    }
    if (++index == pass.count) {
      index = 0;
      block += pass.length;
    }
  }
}

template <Kind kKind, class T>
void combine_as(const Pass<T>& pass, const Lines<T>& lines, int64_t first, int64_t last) {
  if (lines.width >= kLanes<T>) return combine_in<kKind>(Tag<T>(), pass, lines, first, last);
  if (lines.width >= 4) return combine_in<kKind>(hn::CappedTag<T, 4>(), pass, lines, first, last);
  combine_in<kKind>(hn::CappedTag<T, 1>(), pass, lines, first, last);
}

template <class T>
void combine(const Pass<T>& pass, const Lines<T>& lines, int64_t first, int64_t last) {
  if (pass.weights != nullptr) return combine_as<Kind::kSum>(pass, lines, first, last);
  if (lines.to_positions == nullptr) return combine_as<Kind::kMaximum>(pass, lines, first, last);
  combine_as<Kind::kLocatedMaximum>(pass, lines, first, last);
}

#if EAGERLY_X86_VECTORS
// Four rows of eight columns become eight rows of four.
HWY_INLINE void transpose_block(float* to, const float* from, int64_t rows, int64_t columns) {
  const hn::Full256<float> lanes;
  const hn::Full128<float> half;
  const auto zip = [&](auto& a, auto& b) EAGERLY_INLINE_LAMBDA {
    const auto lower = hn::InterleaveLower(lanes, a, b);
    b = hn::InterleaveUpper(lanes, a, b);
    a = lower;
  };
  hn::Vec<hn::Full256<float>> block[4];
#pragma GCC unroll 4
  for (int r = 0; r < 4; ++r) block[r] = hn::LoadU(lanes, from + r * columns);
  zip(block[0], block[2]);
  zip(block[1], block[3]);
  zip(block[0], block[1]);
  zip(block[2], block[3]);
#pragma GCC unroll 4
  for (int c = 0; c < 4; ++c) {
    hn::StoreU(hn::LowerHalf(block[c]), half, to + c * rows);
    hn::StoreU(hn::UpperHalf(half, block[c]), half, to + (c + 4) * rows);
  }
}
#endif

template <class T>
void transpose(void* target, const void* source, int64_t rows, int64_t columns) {
  T* to = static_cast<T*>(target);
  const T* from = static_cast<const T*>(source);
#if EAGERLY_X86_VECTORS
  if constexpr (std::is_same_v<T, float>) {
    if (rows >= 4 && columns >= 8) {
      // The blocks at the edges overlap the others.
      for (int64_t row = 0; row < rows; row += 4) {
        const int64_t r = std::min(row, rows - 4);
        for (int64_t column = 0; column < columns; column += 8) {
          const int64_t c = std::min(column, columns - 8);
          transpose_block(to + c * rows + r, from + r * columns + c, rows, columns);
        }
      }
      return;
    }
  }
#endif
  for (int64_t c = 0; c < columns; ++c) {
#pragma GCC unroll 4
    for (int64_t r = 0; r < rows; ++r) std::memcpy(to + c * rows + r, from + r * columns + c, sizeof(T));
  }
}

constexpr AllSpanLoops kLoops{{combine<float>, transpose<float>}, {combine<double>, transpose<double>}};

}  // namespace
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eagerly::cpu {

const AllSpanLoops& span_loops_for(Target target) { return *EAGERLY_FOR_TARGET(target, kLoops); }

}  // namespace eagerly::cpu
#endif
