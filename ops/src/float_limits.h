#pragma once

#include <cfloat>

#include "eagerly/dispatch/dtype.h"

namespace eagerly::ops {

struct FloatLimits {
  double epsilon;   // the gap above 1
  double smallest;  // the least positive subnormal
  double largest;
};

constexpr FloatLimits float_limits(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return {0x1p-10, 0x1p-24, 0x1.FFCp15};
    case DType::kBFloat16: return {0x1p-7, 0x1p-133, 0x1.FEp127};
    case DType::kFloat32: return {FLT_EPSILON, FLT_TRUE_MIN, FLT_MAX};
    default: return {DBL_EPSILON, DBL_TRUE_MIN, DBL_MAX};
  }
}

}  // namespace eagerly::ops
