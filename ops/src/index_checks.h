// What the ops that take positions from a tensor share.
#pragma once

#include <algorithm>

#include "checks.h"

namespace eagerly::ops {

// Kernels take int64 positions alone.
inline Tensor as_positions(const char* op, const Tensor& index) {
  if (index.dtype() == DType::kInt64) return index;
  require(index.dtype() == DType::kInt32 || index.numel() == 0, "{}: expected dtype int32 or int64 for index, got {}",
          op, index.dtype());
  return convert(index, DType::kInt64);
}

// Apart from `free_dim`, `index` must lie within `tensor`.
inline void require_index_within(const char* op, const Tensor& index, const Tensor& tensor, int64_t free_dim) {
  require(index.dtype() == DType::kInt64, "{}: expected dtype int64 for index, got {}", op, index.dtype());
  if (index.numel() == 0) return;
  const int64_t rank = std::max<int64_t>(tensor.rank(), 1);
  require(std::max<int64_t>(index.rank(), 1) == rank, "{}: the index {} must have as many dimensions as the tensor {}",
          op, index.shape(), tensor.shape());
  for (int64_t dim = 0; dim < rank; ++dim) {
    require(dim == free_dim || size_along(index, dim) <= size_along(tensor, dim),
            "{}: the index {} is larger than the tensor {} in dimension {}", op, index.shape(), tensor.shape(), dim);
  }
}

// The vector `index`, placed along `dim` and repeated over the rest of `shape`.
inline Tensor spread_along(const Tensor& index, IntList shape, int64_t dim) {
  Shape along(shape.size(), 1);
  Shape whole(shape);
  along[dim] = whole[dim] = index.numel();
  return expand(reshape(index, along), whole);
}

// Checks a call like `index_add`, which has a slice of `source` along `dim` for each position.
inline void require_slices(const char* op, const Tensor& input, int64_t dim, const Tensor& index,
                           const Tensor& source) {
  dim = wrap_dim(op, dim, input.rank());
  if (index.rank() > 1) fail(ErrorKind::kIndex, "{}: the index must be a vector, got the shape {}", op, index.shape());
  same_dtype(op, input, source);
  const int64_t rank = std::max<int64_t>(input.rank(), 1);
  bool matches = std::max<int64_t>(source.rank(), 1) == rank;
  for (int64_t d = 0; matches && d < rank; ++d) {
    matches = size_along(source, d) == (d == dim ? index.numel() : size_along(input, d));
  }
  require(matches, "{}: the source {} must be like the tensor {}, with {} slices along dimension {}", op,
          source.shape(), input.shape(), index.numel(), dim);
}

}  // namespace eagerly::ops
