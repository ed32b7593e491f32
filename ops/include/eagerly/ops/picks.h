// Advanced indexing, as in `tensor[:, rows, mask]`.
#pragma once

#include <span>

#include "eagerly/dispatch/tensor.h"

namespace eagerly::ops {

// Integer positions along `dim`, or a mask over as many dimensions from there on as it has.
struct Pick {
  int64_t dim;
  Tensor index;
};

inline bool is_mask(const Tensor& index) { return index.dtype() == DType::kBool || index.dtype() == DType::kUInt8; }

// The picks must be in the order of their dimensions, and there must be one at least.
Tensor read_picks(const Tensor& tensor, std::span<const Pick> picks);

// `values` are broadcast to what `read_picks` would give.
void write_picks(const Tensor& tensor, std::span<const Pick> picks, const Tensor& values, bool accumulate);

}  // namespace eagerly::ops
