#include "transfer.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "parallel.h"
#include "simd/convert.h"

namespace eagerly::cpu {
namespace {

constexpr int64_t kStageElements = 1024;
// Shorter rows that lie apart are gathered first, which saves a call for each.
constexpr int64_t kShortestConvertedRow = 32;

const Converters* converters = nullptr;  // set once

bool is_packed(const Plane& plane, int64_t inner, int64_t outer) {
  const int64_t size = eg_dtype_size(plane.dtype);
  return (inner == 1 || plane.inner_stride == size) && (outer == 1 || plane.outer_stride == inner * size);
}

// Converts through buffers, so that conversions need loops for adjacent elements only.
[[gnu::noinline]] void convert_in_stages(const Plane& to, const Plane& from, int64_t inner, int64_t outer) {
  alignas(64) std::array<int64_t, kStageElements> gathered;
  alignas(64) std::array<int64_t, kStageElements> converted;
  const int64_t max_rows = std::max<int64_t>(1, kStageElements / inner);
  for (int64_t row = 0; row < outer; row += max_rows) {
    const int64_t rows = std::min(max_rows, outer - row);
    for (int64_t column = 0; column < inner; column += kStageElements) {
      const int64_t width = std::min(kStageElements, inner - column);
      const Plane source = from.from(row, column);
      const Plane target = to.from(row, column);
      const Plane input = is_packed(source, width, rows) ? source : Plane::packed(gathered.data(), from.dtype, width);
      const Plane output = is_packed(target, width, rows) ? target : Plane::packed(converted.data(), to.dtype, width);
      if (input.data != source.data) converters->copy[from.dtype](input, source, width, rows);
      convert_run(output.data, to.dtype, input.data, from.dtype, width * rows);
      if (output.data != target.data) converters->copy[to.dtype](target, output, width, rows);
    }
  }
}

void transfer_tile(void* closure, const eg_tile* tile) {
  const auto* tensors = static_cast<const eg_tensor* const*>(closure);
  const auto plane = [&](int k) {
    return Plane{tile->data[k], tensors[k]->dtype, tile->inner_strides[k], tile->outer_strides[k]};
  };
  transfer(plane(1), plane(0), tile->inner, tile->outer);
}

// A row-major tensor of the given one's shape. `strides` must outlive it.
eg_tensor dense_like(const eg_tensor& tensor, void* elements, eg_dtype dtype,
                     std::array<int64_t, EG_MAX_RANK>& strides) {
  int64_t stride = 1;
  for (int32_t dim = tensor.rank - 1; dim >= 0; --dim) {
    strides[dim] = stride;
    stride *= tensor.sizes[dim];
  }
  return {sizeof(eg_tensor), dtype,        tensor.rank,   EG_TENSOR_CONTIGUOUS, elements, 0,
          tensor.numel,      tensor.sizes, strides.data()};
}

}  // namespace

void choose_converters(Target target) { converters = &converters_for(target); }

void convert_run(void* to, eg_dtype to_dtype, const void* from, eg_dtype from_dtype, int64_t count) {
  converters->convert[to_dtype][from_dtype](to, from, count);
}

void transfer(const Plane& to, const Plane& from, int64_t inner, int64_t outer) {
  if (to.dtype == from.dtype) return converters->copy[to.dtype](to, from, inner, outer);
  if (is_packed(to, inner, outer) && is_packed(from, inner, outer)) {
    return convert_run(to.data, to.dtype, from.data, from.dtype, inner * outer);
  }
  if (inner < kShortestConvertedRow || !is_packed(to, inner, 1) || !is_packed(from, inner, 1)) {
    return convert_in_stages(to, from, inner, outer);
  }
  for (int64_t row = 0; row < outer; ++row)
    convert_run(to.from(row, 0).data, to.dtype, from.from(row, 0).data, from.dtype, inner);
}

void transfer(const eg_context& context, const eg_tensor& to, const eg_tensor& from) {
  if (to.numel == 0) return;
  if (is_contiguous(to) && is_contiguous(from) && to.numel < 2 * kLightGrain) {
    return convert_run(bytes_of(to), to.dtype, bytes_of(from), from.dtype, to.numel);
  }
  std::array<const eg_tensor*, 2> tensors{&from, &to};
  context.host->iterate(tensors.data(), 2, kLightGrain, transfer_tile, static_cast<void*>(tensors.data()));
}

void* scratch_elements(eg_context* context, int64_t count, eg_dtype dtype) {
  size_t bytes = 0;
  // A broadcast tensor can have more elements than there are addresses.
  if (__builtin_mul_overflow(std::max<int64_t>(count, 1), eg_dtype_size(dtype), &bytes)) return nullptr;
  return context->host->scratch(context, bytes);
}

void* dense_copy(eg_context* context, const eg_tensor& tensor, eg_dtype dtype) {
  void* elements = scratch_elements(context, tensor.numel, dtype);
  if (elements == nullptr) return nullptr;
  std::array<int64_t, EG_MAX_RANK> strides;
  transfer(*context, dense_like(tensor, elements, dtype, strides), tensor);
  return elements;
}

void store_dense(const eg_context& context, const eg_tensor& result, void* elements, eg_dtype dtype) {
  std::array<int64_t, EG_MAX_RANK> strides;
  transfer(context, result, dense_like(result, elements, dtype, strides));
}

}  // namespace eagerly::cpu
