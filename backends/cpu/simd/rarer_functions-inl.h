// The leaves from SLEEF that only a few families use.
#if defined(EAGERLY_CPU_RARER_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EAGERLY_CPU_RARER_FUNCTIONS_INL_H
#undef EAGERLY_CPU_RARER_FUNCTIONS_INL_H
#else
#define EAGERLY_CPU_RARER_FUNCTIONS_INL_H
#endif

#include <cmath>

#include "simd/library-inl.h"

HWY_BEFORE_NAMESPACE();
namespace eagerly::cpu::HWY_NAMESPACE::leaf {

using library::Raw;

EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, acos, u35)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, asin, u35)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, atan, u35)
EAGERLY_FOR_FLOATS(EAGERLY_BINARY_FUNCTION, atan2, u35)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, erfc, u15)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, exp2, u10)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, log10, u10)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, log2, u35)
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, tan, u35)

#ifdef EAGERLY_SLEEF_NAME
EAGERLY_FOR_FLOATS(EAGERLY_UNARY_FUNCTION, lgamma, u10)
#else
// std::lgamma writes the sign to a global, which threads would race for.
template <class V>
HWY_INLINE V lgamma(V x) {
  return map_lanes(x, x, [](Lane<V> a, Lane<V> /*unused*/) {
    int sign = 0;
    return static_cast<Lane<V> >(::lgamma_r(a, &sign));
  });
}
#endif

}  // namespace eagerly::cpu::HWY_NAMESPACE::leaf
HWY_AFTER_NAMESPACE();

#endif
