// What the ops that compare elements along a dimension share.
#pragma once

#include <array>

#include "checks.h"
#include "eagerly/ops/families/indexing.h"

namespace eagerly::ops {

// Reverses the order of the values, without the overflow that negating the lowest integer has.
inline Tensor mirrored(const Tensor& input) { return is_floating(input.dtype()) ? neg(input) : bitwise_not(input); }

// Each element's own position along `dim`.
inline Tensor places_along(const Tensor& tensor, int64_t dim) {
  dim = wrap_dim("index", dim, tensor.rank());
  Shape along(tensor.rank(), 1);
  if (tensor.rank() > 0) along[dim] = tensor.size(dim);
  return expand(view(arange(size_along(tensor, dim), std::nullopt, tensor.device()), along), tensor.shape());
}

// The values at `indices`, and those. Unless `keepdim`, there is one for each slice, and `dim` is dropped.
inline std::array<Tensor, 2> picked_along(const Tensor& input, int64_t dim, const Tensor& indices, bool keepdim) {
  const Tensor values = _gather(input, dim, indices);
  if (keepdim) return {values, indices};
  return {squeeze(values, IntList{dim}), squeeze(indices, IntList{dim})};
}

}  // namespace eagerly::ops
