#include "eagerly/dispatch/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace eagerly {
namespace {

// How far the other dimensions whose strides are no larger get together.
int64_t reach_within(const Tensor& tensor, int64_t dim) {
  int64_t reach = 0;
  for (int64_t other = 0; other < tensor.rank(); ++other) {
    const int64_t stride = std::abs(tensor.stride(other));
    if (other != dim && stride <= std::abs(tensor.stride(dim))) reach += stride * (tensor.size(other) - 1);
  }
  return reach;
}

// For the rare layouts whose dimensions interleave.
[[gnu::noinline]] bool visits_an_address_twice(const Tensor& tensor) {
  Shape strides;
  for (const int64_t stride : tensor.strides()) strides.push_back(std::abs(stride));
  const int64_t span = extent(tensor.shape(), strides);
  if (tensor.numel() > span) return true;
  std::vector<bool> seen(span);
  Shape index(tensor.rank());
  int64_t address = 0;
  for (int64_t left = tensor.numel(); left > 0; --left) {
    if (seen[address]) return true;
    seen[address] = true;
    for (int64_t dim = tensor.rank(); dim-- > 0;) {
      if (++index[dim] < tensor.size(dim)) {
        address += strides[dim];
        break;
      }
      address -= strides[dim] * (std::exchange(index[dim], 0) - 1);
    }
  }
  return false;
}

}  // namespace

int64_t extent(IntList shape, IntList strides) {
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  int64_t span = 1;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    int64_t reach = 0;
    const bool overflows =
        __builtin_mul_overflow(shape[dim] - 1, strides[dim], &reach) || __builtin_add_overflow(span, reach, &span);
    require(!overflows, "the shape {} with strides {} overflows", shape, strides);
  }
  return span;
}

ByteRange bytes_of(const Tensor& tensor, bool by_address) {
  const int64_t size = element_size(tensor.dtype());
  const uintptr_t origin = by_address ? reinterpret_cast<uintptr_t>(tensor.description()->memory) : 0;
  const uintptr_t begin = origin + static_cast<uintptr_t>(tensor.offset() * size);
  return {begin, begin + static_cast<uintptr_t>(extent(tensor.shape(), tensor.strides()) * size)};
}

bool is_dense(const Tensor& tensor) {
  if (tensor.is_contiguous()) return true;
  // Dense strides, in rising order, are each the product of the sizes before them.
  for (int64_t filled = 1; filled < tensor.numel();) {
    int64_t dim = 0;
    while (dim < tensor.rank() && (tensor.size(dim) == 1 || tensor.stride(dim) != filled)) ++dim;
    if (dim == tensor.rank()) return false;
    filled *= tensor.size(dim);
  }
  return true;
}

bool repeats_elements(const Tensor& tensor) {
  if (tensor.is_contiguous()) return false;
  bool is_nested = true;
  for (int64_t dim = 0; dim < tensor.rank(); ++dim) {
    if (tensor.size(dim) == 1) continue;
    if (tensor.stride(dim) == 0) return true;
    is_nested = is_nested && std::abs(tensor.stride(dim)) > reach_within(tensor, dim);
  }
  return !is_nested && visits_an_address_twice(tensor);
}

bool may_clobber(const Tensor& output, const Tensor& input) {
  const bool by_address = !output.shares_storage(input);
  if (by_address && !output.storage().is_borrowed() && !input.storage().is_borrowed()) [[likely]] {
    return false;
  }
  const ByteRange written = bytes_of(output, by_address);
  const ByteRange read = bytes_of(input, by_address);
  if (written.end <= read.begin || read.end <= written.begin) return false;
  return written.begin != read.begin || output.dtype() != input.dtype() || !same_shape(output.shape(), input.shape()) ||
         !same_shape(output.strides(), input.strides());
}

bool users_conflict(std::span<const MemoryUse> uses) {
  struct Stretch {
    std::pair<const Storage*, uintptr_t> begin;
    uintptr_t end;
    const MemoryUse* use;
  };
  std::vector<Stretch> stretches;
  stretches.reserve(uses.size());
  for (const MemoryUse& use : uses) {
    const Tensor& tensor = *use.tensor;
    if (tensor.numel() == 0) continue;
    // Two storages can cover the same host memory.
    const bool by_address = backend_of(tensor.device()).has_host_memory() && !tensor.storage().is_managed();
    const ByteRange range = bytes_of(tensor, by_address);
    stretches.push_back({{by_address ? nullptr : &tensor.storage(), range.begin}, range.end, &use});
  }
  std::ranges::sort(stretches, {}, &Stretch::begin);
  const auto overlap = [](const Stretch& a, const Stretch& b) {
    return a.begin.first == b.begin.first && b.begin.second < a.end;
  };
  for (auto one = stretches.begin(); one != stretches.end(); ++one) {
    for (auto later = one + 1; later != stretches.end() && overlap(*one, *later); ++later) {
      if ((one->use->writes || later->use->writes) && one->use->user != later->use->user) return true;
    }
  }
  return false;
}

void require_updatable(const char* op, const Tensor& tensor) {
  require(!tensor.impl()->is_inference || (this_thread.modes & kInference) != 0,
          "{}: Inplace update to inference tensor outside InferenceMode is not allowed; clone() it first", op);
}

void require_writable(const char* op, const Tensor& output) {
  require_updatable(op, output);
  require(output.storage().is_writable(), "{}: the tensor shares a read-only array; clone() it before writing", op);
  require(!repeats_elements(output),
          "{}: more than one element of the written-to tensor refers to a single memory location; clone() it before "
          "writing",
          op);
}

}  // namespace eagerly
