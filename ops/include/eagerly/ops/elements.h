// Typed access to the tensors that a CPU kernel receives.
#pragma once

#include <concepts>
#include <type_traits>

#include "eagerly/dispatch/dtype.h"

namespace eagerly {

template <typename T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) return DType::kBool;
  if constexpr (std::is_same_v<T, uint8_t>) return DType::kUInt8;
  if constexpr (std::is_same_v<T, int8_t>) return DType::kInt8;
  if constexpr (std::is_same_v<T, int16_t>) return DType::kInt16;
  if constexpr (std::is_same_v<T, int32_t>) return DType::kInt32;
  if constexpr (std::is_same_v<T, int64_t>) return DType::kInt64;
  return std::is_same_v<T, float> ? DType::kFloat32 : DType::kFloat64;
}

// The elements of a tensor with any strides. Positions are not checked.
template <typename T>
  requires std::is_arithmetic_v<T>
class Elements {
 public:
  // Raises unless the value is a tensor of T.
  explicit Elements(const eg_value& value) : tensor_(value.as.tensor) {
    require(value.tag == EG_VALUE_TENSOR, "a kernel reads an argument that is no tensor as one");
    require(static_cast<DType>(tensor_->dtype) == dtype_of<T>(), "a kernel reads a tensor of {} as {}",
            static_cast<DType>(tensor_->dtype), dtype_of<T>());
    first_ = static_cast<T*>(tensor_->memory) + tensor_->offset;
  }

  int64_t rank() const { return tensor_->rank; }
  int64_t numel() const { return tensor_->numel; }
  int64_t size(int64_t dim) const { return tensor_->sizes[dim]; }

  // One position for each dimension.
  T& operator()(std::integral auto... positions) const {
    int64_t offset = 0;
    [[maybe_unused]] const int64_t* stride = tensor_->strides;
    ((offset += static_cast<int64_t>(positions) * *stride++), ...);
    return first_[offset];
  }

  // By row-major position.
  T& operator[](int64_t position) const {
    if ((tensor_->flags & EG_TENSOR_CONTIGUOUS) != 0) return first_[position];
    int64_t offset = 0;
    for (int64_t dim = rank(); dim-- > 0; position /= size(dim)) offset += position % size(dim) * tensor_->strides[dim];
    return first_[offset];
  }

 private:
  const eg_tensor* tensor_;
  T* first_;
};

// Calls `body` with a float or a double, to match the context's dtype. It declines every other dtype.
template <typename Body>
eg_status with_float_type(const eg_context* context, const Body& body) {
  if (context->dtype != EG_FLOAT32 && context->dtype != EG_FLOAT64) return EG_DECLINED;
  context->dtype == EG_FLOAT32 ? body(float{}) : body(double{});
  return EG_OK;
}

}  // namespace eagerly
