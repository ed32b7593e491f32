#include "eagerly/dispatch/dtype.h"

#include <array>
#include <atomic>

namespace eagerly {
namespace {

constinit std::atomic<DType> chosen_default{DType::kFloat32};

}  // namespace

DType default_dtype() { return chosen_default.load(std::memory_order_relaxed); }

void set_default_dtype(DType dtype) {
  if (!is_floating(dtype)) fail(ErrorKind::kType, "the default dtype must be floating point, got {}", dtype);
  chosen_default = dtype;
}

std::string_view to_string(DType dtype) {
  static constexpr std::array<std::string_view, kDTypeCount> kNames = {
      "bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"};
  return kNames[static_cast<size_t>(dtype)];
}

}  // namespace eagerly
