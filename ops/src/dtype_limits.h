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

}  // namespace eagerly::ops
