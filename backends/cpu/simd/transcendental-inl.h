// The transcendental leaves: SLEEF's for vectors, and the C library's where a vector has one lane. Highway's own give
// wrong results out of range.
#if defined(EAGERLY_CPU_TRANSCENDENTAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EAGERLY_CPU_TRANSCENDENTAL_INL_H
#undef EAGERLY_CPU_TRANSCENDENTAL_INL_H
#else
#define EAGERLY_CPU_TRANSCENDENTAL_INL_H
#endif

#include <cmath>
#include <limits>

#include "backends/cpu/simd/vector-inl.h"

#undef EAGERLY_SLEEF_NAME
#if HWY_TARGET == HWY_AVX3
#define EAGERLY_SLEEF_NAME(name, type, bound) EAGERLY_SLEEF_##type(name, 16, 8, bound##avx512f)
#elif HWY_TARGET == HWY_AVX2
#define EAGERLY_SLEEF_NAME(name, type, bound) EAGERLY_SLEEF_##type(name, 8, 4, bound##avx2)
#elif HWY_ARCH_ARM_A64
#define EAGERLY_SLEEF_NAME(name, type, bound) EAGERLY_SLEEF_##type(name, 4, 2, bound##advsimd)
#endif
#define EAGERLY_SLEEF_float(name, floats, doubles, suffix) Sleef_##name##f##floats##_##suffix
#define EAGERLY_SLEEF_double(name, floats, doubles, suffix) Sleef_##name##d##doubles##_##suffix

// Each defines `library::name` for vectors of `type`. `bound` is SLEEF's error bound in tenths of an ULP. The functions
// are declared here because sleef.h hides those of any target that the whole file is not compiled for.
#undef EAGERLY_UNARY_FUNCTION
#undef EAGERLY_BINARY_FUNCTION
#ifdef EAGERLY_SLEEF_NAME
#define EAGERLY_UNARY_FUNCTION(name, type, bound)                                         \
  extern "C" [[gnu::const]] Raw<type> EAGERLY_SLEEF_NAME(name, type, bound)(Raw<type> x); \
  HWY_INLINE Vector<type> name(Vector<type> x) { return Vector<type>{EAGERLY_SLEEF_NAME(name, type, bound)(x.raw)}; }
#define EAGERLY_BINARY_FUNCTION(name, type, bound)                                                     \
  extern "C" [[gnu::const]] Raw<type> EAGERLY_SLEEF_NAME(name, type, bound)(Raw<type> x, Raw<type> y); \
  HWY_INLINE Vector<type> name(Vector<type> x, Vector<type> y) {                                       \
    return Vector<type>{EAGERLY_SLEEF_NAME(name, type, bound)(x.raw, y.raw)};                          \
  }
#else
#define EAGERLY_UNARY_FUNCTION(name, type, bound)                                 \
  HWY_INLINE Vector<type> name(Vector<type> x) {                                  \
    return map_lanes(x, x, [](type a, type /*unused*/) { return std::name(a); }); \
  }
#define EAGERLY_BINARY_FUNCTION(name, type, bound)                          \
  HWY_INLINE Vector<type> name(Vector<type> x, Vector<type> y) {            \
    return map_lanes(x, y, [](type a, type b) { return std::name(a, b); }); \
  }
#endif
#define EAGERLY_FOR_FLOATS(define, name, bound) define(name, float, bound) define(name, double, bound)

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {
namespace library {

template <class T>
using Raw = decltype(Vector<T>::raw);

EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, cos, u35)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, erf, u10)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, exp, u10)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, expm1, u10)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, log, u35)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, log1p, u10)
EAGERLY_FOR_FLOATS(EAGERLY_BINARY_FUNCTION, pow, u10)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, sin, u35)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, tanh, u35)

}  // namespace library

// (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2, by its Taylor series, whose next term is under a tenth of an ULP of exp.
template <class V, int kTerm = 2, int64_t kFactorial = 2>
HWY_INLINE V exp_series(V r) {
  using T = Lane<V>;
  const V coefficient = splat(static_cast<T>(1.0 / kFactorial));
  if constexpr (kTerm == (sizeof(T) == 4 ? 7 : 13)) {
    return coefficient;
  } else {
    return hn::MulAdd(exp_series<V, kTerm + 1, kFactorial*(kTerm + 1)>(r), r, coefficient);
  }
}

// x as `power * ln(2) + rest`, where `power` is a whole number.
template <class V>
struct ExpArgument {
  V power;
  V rest;
};

template <class V>
HWY_INLINE ExpArgument<V> split_exp_argument(V x) {
  using T = Lane<V>;
  constexpr auto kLn2 = static_cast<T>(0x1.62E42FEFA39EFp-1);
  constexpr auto kLn2Error = static_cast<T>((0x1.62E42FEFA39EFp-1 - kLn2) + 0x1.ABC9E3B39803Fp-56);
  const V power = hn::Round(hn::Mul(x, splat(1 / kLn2)));
  return {power, hn::NegMulAdd(power, splat(kLn2Error), hn::NegMulAdd(power, splat(kLn2), x))};
}

template <class V>
HWY_INLINE V scale_by_power_of_two(V x, V power) {
  using T = Lane<V>;
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(T) == 4) {
    return V{_mm512_scalef_ps(x.raw, power.raw)};
  } else {
    return V{_mm512_scalef_pd(x.raw, power.raw)};
  }
#else
  // Adding this leaves the biased exponent in the low bits. Two factors reach subnormal results and infinity.
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  const V bias = splat(static_cast<T>((int64_t{1} << kFractionBits) + std::numeric_limits<T>::max_exponent - 1));
  const hn::RebindToUnsigned<Tag<T>> bits;
  const V first = hn::MulAdd(power, splat(T{0.5}), bias);
  const V second = hn::Add(hn::Sub(power, hn::Sub(first, bias)), bias);
  const V scaled = hn::Mul(x, hn::BitCast(Tag<T>(), hn::ShiftLeft<kFractionBits>(hn::BitCast(bits, first))));
  return hn::Mul(scaled, hn::BitCast(Tag<T>(), hn::ShiftLeft<kFractionBits>(hn::BitCast(bits, second))));
#endif
}

namespace leaf {

using library::cos;
using library::erf;
using library::expm1;
using library::log;
using library::sin;
using library::tanh;

// Inline, since softmax and most activations spend their time here, and a call spills every vector register.
template <class V>
HWY_INLINE V exp(V x) {
  using T = Lane<V>;
  if constexpr (HWY_NATIVE_FMA == 0) {
    return library::exp(x);
  } else {
    const V overflows = splat(T{sizeof(T) == 4 ? 89 : 710});
    // Masked logits end up here, and actually computing an underflow is slow on many processors.
    const auto underflows = hn::Lt(x, splat(T{sizeof(T) == 4 ? -104 : -746}));
    const V bounded = hn::IfThenZeroElse(underflows, hn::IfThenElse(hn::Gt(x, overflows), overflows, x));
    const auto [power, r] = split_exp_argument(bounded);
    const V one = splat(T{1});
    const V near_one = hn::MulAdd(hn::MulAdd(exp_series(r), r, one), r, one);
    return hn::IfThenZeroElse(underflows, scale_by_power_of_two(near_one, power));
  }
}

template <class V>
HWY_INLINE V log1p(V x) {
  // SLEEF's overflows near the largest finite number.
  const auto is_huge = hn::Gt(x, splat(static_cast<Lane<V>>(1e30)));
  const V result = library::log1p(x);
  return hn::AllFalse(hn::DFromV<V>(), is_huge) ? result : hn::IfThenElse(is_huge, log(x), result);
}

template <class V>
HWY_INLINE V sqrt(V x) {
  return hn::Sqrt(x);
}

}  // namespace leaf
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
