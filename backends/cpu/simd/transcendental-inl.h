// The transcendental leaves. All are within 4 ULP, and treat special and out-of-range input as the C library does.
#if defined(EAGERLY_CPU_TRANSCENDENTAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EAGERLY_CPU_TRANSCENDENTAL_INL_H
#undef EAGERLY_CPU_TRANSCENDENTAL_INL_H
#else
#define EAGERLY_CPU_TRANSCENDENTAL_INL_H
#endif

#include <limits>

#include "simd/library-inl.h"
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE {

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

template <class V>
HWY_INLINE V small_expm1(V r) {
  return hn::MulAdd(hn::Mul(r, r), exp_series(r), r);
}

// The coefficients start with the constant one.
template <class V, class... Higher>
HWY_INLINE V polynomial(V x, Lane<V> coefficient, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return splat(coefficient);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(coefficient));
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
using library::log;
using library::sin;

// These four are inline where the target has fused multiply-add. Softmax and the activations spend their time here, and
// a call spills every vector register.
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
HWY_INLINE V expm1(V x) {
  using T = Lane<V>;
  if constexpr (HWY_NATIVE_FMA == 0) {
    return library::expm1(x);
  } else {
    // Below the lower bound the result rounds to -1.
    const V lowest = splat(T{-64});
    const V overflows = splat(T{sizeof(T) == 4 ? 89 : 710});
    const V bounded = hn::IfThenElse(hn::Lt(x, lowest), lowest, hn::IfThenElse(hn::Gt(x, overflows), overflows, x));
    const auto [power, r] = split_exp_argument(bounded);
    // Working at half the scale keeps the largest power of two finite.
    const V half_scale = scale_by_power_of_two(splat(T{0.5}), power);
    const V rest = small_expm1(r);
    const V half = hn::MulAdd(half_scale, rest, hn::Sub(half_scale, splat(T{0.5})));
    return hn::CopySign(hn::IfThenElse(hn::Eq(power, zeros<T>()), rest, hn::Add(half, half)), x);
  }
}

template <class V>
HWY_INLINE V tanh(V x) {
  using T = Lane<V>;
  if constexpr (HWY_NATIVE_FMA == 0) {
    return library::tanh(x);
  } else {
    const V saturates = splat(T{20});
    const V magnitude = hn::IfThenElse(hn::Gt(hn::Abs(x), saturates), saturates, hn::Abs(x));
    const auto [power, r] = split_exp_argument(hn::Add(magnitude, magnitude));
    const V one = splat(T{1});
    const V scale = scale_by_power_of_two(one, power);
    const V rest = small_expm1(r);
    const V ratio = hn::Div(hn::MulAdd(scale, rest, hn::Sub(scale, one)), hn::MulAdd(scale, rest, hn::Add(scale, one)));
    return hn::CopySign(ratio, x);
  }
}

template <class V>
HWY_INLINE V erf(V x) {
  if constexpr (HWY_NATIVE_FMA == 0 || sizeof(Lane<V>) == 8) {
    return library::erf(x);
  } else {
    // Least-squares fits at Chebyshev nodes: erf(x) / x - 1 in x^2 up to 1, and log(erfc(x)) in x - 1 from there to 4,
    // weighted by erfc(x). Each is within 2e-9.
    const V one = splat(1.0F);
    const V saturates = splat(4.0F);
    const V a = hn::IfThenElse(hn::Gt(hn::Abs(x), saturates), saturates, hn::Abs(x));
    const V excess = polynomial(hn::Mul(a, a), 0.128379166F, -0.37612626F, 0.112835974F, -0.0268543288F, 0.00518931216F,
                                -0.000801885501F, 7.88249745e-05F);
    const V log_complement = polynomial(hn::Sub(a, one), -1.84960556F, -2.63896751F, -0.843106985F, -0.0415639877F,
                                        0.0100475103F, -0.00201306492F, 0.000290075433F, -2.17903216e-05F);
    const auto [power, r] = split_exp_argument(log_complement);
    const V complement = scale_by_power_of_two(hn::Add(small_expm1(r), one), power);
    return hn::CopySign(hn::IfThenElse(hn::Lt(a, one), hn::MulAdd(a, excess, a), hn::Sub(one, complement)), x);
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
