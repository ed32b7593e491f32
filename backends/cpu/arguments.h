// Reading a kernel's arguments.
#pragma once

#include <cstdint>

#include "eagerly/backend.h"
#include "element.h"

namespace eagerly::cpu {

inline bool is_contiguous(const eg_tensor& tensor) { return (tensor.flags & EG_TENSOR_CONTIGUOUS) != 0; }

inline char* bytes_of(const eg_tensor& tensor) {
  return static_cast<char*>(tensor.memory) + tensor.offset * eg_dtype_size(tensor.dtype);
}

// `T` must be the tensor's element type.
template <class T>
T* elements_of(const eg_tensor& tensor) {
  return static_cast<T*>(tensor.memory) + tensor.offset;
}

template <class T>
T number_as(const eg_value& value) {
  return value.tag == EG_VALUE_FLOAT ? convert<T>(value.as.real) : convert<T>(value.as.integer);
}

// A shape seen from one dimension: the number of elements before it, along it and after it.
struct Slices {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

inline Slices slices_along(const eg_tensor& tensor, int64_t dim) {
  Slices slices;
  for (int32_t d = 0; d < tensor.rank; ++d) {
    if (d < dim) slices.outer *= tensor.sizes[d];
    if (d == dim) slices.length = tensor.sizes[d];
    if (d > dim) slices.inner *= tensor.sizes[d];
  }
  return slices;
}

inline int64_t divide_up(int64_t count, int64_t divisor) { return (count + divisor - 1) / divisor; }

inline eg_status out_of_memory(eg_context* context) {
  return context->host->fail(context, EG_OUT_OF_MEMORY, "out of memory for a temporary buffer");
}

}  // namespace eagerly::cpu
