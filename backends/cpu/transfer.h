// Moving elements between layouts and dtypes. Kernels have loops for only a few types, and reach the rest through this.
#pragma once

#include <cstdint>

#include "arguments.h"
#include "eagerly/backend.h"
#include "target.h"

namespace eagerly::cpu {

// Rows of elements in memory. The strides are in bytes.
struct Plane {
  char* data;
  eg_dtype dtype;
  int64_t inner_stride;
  int64_t outer_stride;

  static Plane packed(void* data, eg_dtype dtype, int64_t inner) {
    return {static_cast<char*>(data), dtype, eg_dtype_size(dtype), inner * eg_dtype_size(dtype)};
  }

  [[nodiscard]] Plane from(int64_t row, int64_t column) const {
    return {data + row * outer_stride + column * inner_stride, dtype, inner_stride, outer_stride};
  }
};

// Must precede the other functions here.
void choose_converters(Target target);

// Between adjacent elements.
void convert_run(void* to, eg_dtype to_dtype, const void* from, eg_dtype from_dtype, int64_t count);

// Copies `outer` rows of `inner` elements, converting them if the dtypes differ.
void transfer(const Plane& to, const Plane& from, int64_t inner, int64_t outer);

// Between tensors of one shape, on several threads if they are large.
void transfer(const eg_context& context, const eg_tensor& to, const eg_tensor& from);

// These return scratch memory, or null if there is none left.
void* dense_copy(eg_context* context, const eg_tensor& tensor, eg_dtype dtype);
void* scratch_elements(eg_context* context, int64_t count, eg_dtype dtype);

// Overwrites `result` with row-major elements of another dtype.
void store_dense(const eg_context& context, const eg_tensor& result, void* elements, eg_dtype dtype);

// The tensor's elements in row-major order as `T`, copied only if need be. Null if memory is exhausted.
template <class T>
const T* dense_input(eg_context* context, const eg_tensor& tensor) {
  constexpr eg_dtype kDtype = dtype_of<T>();
  if (tensor.dtype == kDtype && is_contiguous(tensor) && tensor.numel != 0) return elements_of<T>(tensor);
  return static_cast<const T*>(dense_copy(context, tensor, kDtype));
}

// Where to compute a result as `T`, to be passed to `finish_result` afterwards. Null if memory is exhausted.
template <class T>
T* dense_result(eg_context* context, const eg_tensor& result) {
  if (result.dtype == dtype_of<T>()) return elements_of<T>(result);
  return static_cast<T*>(scratch_elements(context, result.numel, dtype_of<T>()));
}

template <class T>
eg_status finish_result(const eg_context& context, const eg_tensor& result, T* elements) {
  if (result.dtype != dtype_of<T>()) store_dense(context, result, elements, dtype_of<T>());
  return EG_OK;
}

}  // namespace eagerly::cpu
