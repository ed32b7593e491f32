// The leaf behind GELU, which needs only a small absolute error, and so costs half of what `erf` does.
#if defined(EAGERLY_CPU_NORMAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EAGERLY_CPU_NORMAL_INL_H
#undef EAGERLY_CPU_NORMAL_INL_H
#else
#define EAGERLY_CPU_NORMAL_INL_H
#endif

#include <numbers>

#include "simd/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE::leaf {

template <class V>
HWY_INLINE V _normal_cdf(V x) {
  using T = Lane<V>;
  const V one = splat(T{1});
  if constexpr (HWY_NATIVE_FMA == 0 || sizeof(T) == 8) {
    return hn::Mul(splat(T{0.5}), hn::Add(one, erf(hn::Mul(x, splat(std::numbers::sqrt2_v<T> / 2)))));
  } else {
    // Minimax fits: the binary logarithm of the tail beyond |x| <= 6, weighted to keep the tail within 2e-8, and 2^r
    // for |r| <= 1/2, within 1e-7.
    const V a = hn::Abs(x);
    const V exponent = polynomial(a, -1.0F, -1.15110612F, -0.459197104F, -0.0525379889F, 0.00713429833F,
                                  -0.000198184192F, -0.000158299619F, 3.30438816e-05F, -2.27172382e-06F);
    // Adding this rounds to a whole number, and leaves that as a biased exponent in the low bits.
    const V bias = splat(0x1p23F + 127);
    const V biased = hn::Add(exponent, bias);
    const V power = hn::BitCast(Tag<T>(), hn::ShiftLeft<23>(hn::BitCast(Tag<uint32_t>(), biased)));
    const V near_one = polynomial(hn::Sub(exponent, hn::Sub(biased, bias)), 1.0F, 0.693147004F, 0.240222424F,
                                  0.0555073358F, 0.00967152044F, 0.00132647494F);
    const V tail = hn::IfThenZeroElse(hn::Gt(a, splat(6.0F)), hn::Mul(near_one, power));
    return hn::IfThenElse(hn::Lt(x, zeros<T>()), tail, hn::Sub(one, tail));
  }
}

}  // namespace eagerly::cpu::HWY_NAMESPACE::leaf
HWY_AFTER_NAMESPACE();

#endif
