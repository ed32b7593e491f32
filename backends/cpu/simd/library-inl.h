// Elementary functions from SLEEF, or from the C library on targets that SLEEF has no vectors for. Highway's own give
// wrong results out of range.
#if defined(EAGERLY_CPU_LIBRARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EAGERLY_CPU_LIBRARY_INL_H
#undef EAGERLY_CPU_LIBRARY_INL_H
#else
#define EAGERLY_CPU_LIBRARY_INL_H
#endif

#include <cmath>

#include "simd/vector-inl.h"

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
}  // namespace eagerly::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
