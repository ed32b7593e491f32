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

constexpr AllSpanLoops kLoops{{combine<float>}, {combine<double>}};

}  // namespace
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eagerly::cpu {

const AllSpanLoops& span_loops_for(Target target) { return *EAGERLY_FOR_TARGET(target, kLoops); }

}  // namespace eagerly::cpu
#endif
