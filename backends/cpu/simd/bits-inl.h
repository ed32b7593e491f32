// The leaves that are an instruction or two, and much longer as formulas: rounding, signs and shifts.
#if defined(EAGERLY_CPU_BITS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EAGERLY_CPU_BITS_INL_H
#undef EAGERLY_CPU_BITS_INL_H
#else
#define EAGERLY_CPU_BITS_INL_H
#endif

#include <cmath>

#include "simd/leaves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {

// A narrow integer is shifted in int32, which moves the same bits out of its range.
template <class V>
HWY_INLINE auto is_shift_in_range(V count) {
  using T = Lane<V>;
  return hn::AndNot(hn::Lt(count, zeros<T>()), hn::Lt(count, splat(T{8 * sizeof(T)})));
}

namespace leaf {

template <class V>
HWY_INLINE V round(V a) {
  if constexpr (!kIsFloat<V>) {
    return a;
  } else if constexpr (HWY_NATIVE_FMA == 0) {
    // Highway's emulation loses the sign of zero.
    return map_lanes(a, a, [](Lane<V> x, Lane<V> /*unused*/) { return std::nearbyint(x); });
  } else {
    return hn::Round(a);
  }
}

template <class V>
HWY_INLINE V copysign(V magnitude, V sign) {
  return hn::CopySign(magnitude, sign);
}

template <class V>
HWY_INLINE V bitwise_left_shift(V a, V count) {
  const auto is_in_range = is_shift_in_range(count);
  return hn::IfThenElseZero(is_in_range, hn::Shl(a, hn::IfThenElseZero(is_in_range, count)));
}

template <class V>
HWY_INLINE V bitwise_right_shift(V a, V count) {
  using T = Lane<V>;
  return hn::Shr(a, hn::IfThenElse(is_shift_in_range(count), count, splat(T{8 * sizeof(T) - 1})));
}

}  // namespace leaf
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
