#pragma once

#include <cstdint>
#include <string_view>

#include "eagerly/backend.h"
#include "eagerly/dispatch/error.h"

namespace eagerly {

enum class DType : uint8_t {
  kBool = EG_BOOL,
  kUInt8 = EG_UINT8,
  kInt8 = EG_INT8,
  kInt16 = EG_INT16,
  kInt32 = EG_INT32,
  kInt64 = EG_INT64,
  kFloat16 = EG_FLOAT16,
  kBFloat16 = EG_BFLOAT16,
  kFloat32 = EG_FLOAT32,
  kFloat64 = EG_FLOAT64,
};
inline constexpr size_t kDTypeCount = 10;

inline int64_t element_size(DType dtype) { return eg_dtype_size(static_cast<eg_dtype>(dtype)); }
constexpr bool is_floating(DType dtype) { return dtype >= DType::kFloat16; }
constexpr bool is_half(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }
constexpr bool is_in(DType dtype, uint32_t dtypes) { return ((dtypes >> static_cast<uint32_t>(dtype)) & 1U) != 0; }

// Whether a result may be stored in `to` without dropping to a lower kind (float, integer, bool).
constexpr bool can_cast(DType from, DType to) {
  return is_floating(to) || (!is_floating(from) && (to != DType::kBool || from == DType::kBool));
}

// The smallest dtype that holds both, by PyTorch's rules.
constexpr DType promote_types(DType a, DType b) {
  const DType low = a < b ? a : b;
  const DType high = a < b ? b : a;
  if (low == DType::kUInt8 && high == DType::kInt8) return DType::kInt16;
  if (low == DType::kFloat16 && high == DType::kBFloat16) return DType::kFloat32;
  return high;
}

// What Python floats and float factories give.
DType default_dtype();
void set_default_dtype(DType dtype);

std::string_view to_string(DType dtype);

}  // namespace eagerly

template <>
struct fmt::formatter<eagerly::DType> : eagerly::TextFormatter {};
