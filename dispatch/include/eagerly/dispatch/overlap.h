// How tensors lie in memory, for deciding whether a write is safe.
#pragma once

#include "eagerly/dispatch/tensor.h"

namespace eagerly {

// The number of elements from the first to the last, both included.
int64_t extent(IntList shape, IntList strides);

struct ByteRange {
  uintptr_t begin;
  uintptr_t end;
};
// Within one storage, offsets are enough. Two borrowed ones can cover the same addresses.
ByteRange bytes_of(const Tensor& tensor, bool by_address);

// Whether the elements fill their extent exactly once, in any order of the dimensions.
bool is_dense(const Tensor& tensor);
// Whether two elements have one address, as after `expand`, and as they may after `unfold` or `as_strided`.
bool repeats_elements(const Tensor& tensor);
// Whether writing `output` element by element could change what is still to be read of `input`.
bool may_clobber(const Tensor& output, const Tensor& input);

struct MemoryUse {
  const Tensor* tensor;
  size_t user;
  bool writes;
};
// Whether one user may write memory that another touches, which makes their order matter.
bool users_conflict(std::span<const MemoryUse> uses);

// Raises for an inference tensor outside inference mode.
void require_updatable(const char* op, const Tensor& tensor);
// Raises unless each element of `output` may be written, and is its own.
void require_writable(const char* op, const Tensor& output);

}  // namespace eagerly
