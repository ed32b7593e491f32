#pragma once

#include <cmath>

#include "eagerly/dispatch/scalar.h"

namespace eagerly::ops {

// The lowest or the highest value of a dtype.
inline Scalar limit_of(DType dtype, bool highest) {
  if (is_floating(dtype)) return highest ? INFINITY : -INFINITY;
  if (dtype == DType::kBool) return highest;
  if (dtype == DType::kUInt8) return highest ? UINT8_MAX : 0;
  const int64_t largest = INT64_MAX >> (64 - 8 * element_size(dtype));
  return highest ? largest : -largest - 1;
}

// The significant bits of a floating dtype.
inline int precision_of(DType dtype) {
  switch (dtype) {
    case DType::kBFloat16: return 8;
    case DType::kFloat16: return 11;
    case DType::kFloat32: return 24;
    default: return 53;
  }
}

}  // namespace eagerly::ops
