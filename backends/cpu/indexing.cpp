// gather and scatter_add.
#include <array>
#include <atomic>
#include <limits>

#include "arguments.h"
#include "bad_index.h"
#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

// The dimension that the indices select along.
struct Selection {
  int64_t size;
  int64_t stride;  // in bytes
  // An index that is out of range, once `failed` is set.
  std::atomic<int64_t> bad_index{0};
  std::atomic<bool> failed{false};
};

// A tile's operands are the selected tensor, the index, and the tensor that is walked in step with the index.
template <class Selected, class Walked, class Visit>
void visit_selected(void* closure, const eg_tile& tile, Visit visit) {
  auto& selection = *static_cast<Selection*>(closure);
  const int64_t size = selection.size;
  const int64_t stride = selection.stride;
  const std::array<int64_t, 3> steps{tile.inner_strides[0], tile.inner_strides[1], tile.inner_strides[2]};
  for (int64_t row = 0; row < tile.outer; ++row) {
    char* selected = tile.data[0] + row * tile.outer_strides[0];
    const char* indices = tile.data[1] + row * tile.outer_strides[1];
    char* walked = tile.data[2] + row * tile.outer_strides[2];
    for (int64_t left = tile.inner; left > 0; --left, selected += steps[0], indices += steps[1], walked += steps[2]) {
      const int64_t index = *reinterpret_cast<const int64_t*>(indices);
      if (index < 0 || index >= size) {
        selection.bad_index.store(index, std::memory_order_relaxed);
        selection.failed.store(true, std::memory_order_relaxed);
        return;
      }
      visit(*reinterpret_cast<Selected*>(selected + index * stride), *reinterpret_cast<Walked*>(walked));
    }
  }
}

template <class Word>
void gather_tile(void* closure, const eg_tile* tile) {
  visit_selected<Word, Word>(closure, *tile, [](const Word& input, Word& result) { result = input; });
}

template <class T, class Source>
void scatter_tile(void* closure, const eg_tile* tile) {
  visit_selected<T, Source>(closure, *tile, [](T& total, Source source) {
    if constexpr (std::is_same_v<T, Bool>) {
      total = static_cast<Bool>(total != Bool{} || source != Bool{});
    } else {
      total += convert<T>(source);
    }
  });
}

// The part of `tensor` that has the shape of `index`. A 0-d tensor stands for a vector of one element.
eg_tensor shaped_like(const eg_tensor& index, const eg_tensor& tensor, std::array<int64_t, EG_MAX_RANK>& strides) {
  for (int32_t dim = 0; dim < index.rank; ++dim) strides[dim] = dim < tensor.rank ? tensor.strides[dim] : 0;
  return {sizeof(eg_tensor), tensor.dtype, index.rank,    0, tensor.memory, tensor.offset,
          index.numel,       index.sizes,  strides.data()};
}

eg_status walk_index(eg_context* context, const eg_tensor& selected, int64_t dim, const eg_tensor& index,
                     const eg_tensor& walked, int64_t grain, eg_tile_fn visit) {
  const bool is_scalar = selected.rank == 0;
  Selection selection{is_scalar ? 1 : selected.sizes[dim],
                      is_scalar ? 0 : selected.strides[dim] * eg_dtype_size(selected.dtype)};
  std::array<int64_t, EG_MAX_RANK> selected_strides;
  std::array<int64_t, EG_MAX_RANK> walked_strides;
  const eg_tensor selected_part = shaped_like(index, selected, selected_strides);
  const eg_tensor walked_part = shaped_like(index, walked, walked_strides);
  selected_strides[dim] = 0;
  const std::array<const eg_tensor*, 3> tensors{&selected_part, &index, &walked_part};
  context->host->iterate(tensors.data(), 3, grain, visit, &selection);
  if (!selection.failed.load(std::memory_order_relaxed)) return EG_OK;
  return fail_on_index(context, selection.bad_index.load(std::memory_order_relaxed), dim, selection.size);
}

template <class Word>
eg_status gather_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  return walk_index(context, *values[0].as.tensor, values[1].as.integer, *values[2].as.tensor, *values[3].as.tensor,
                    kHeavyGrain, gather_tile<Word>);
}

// Adds `Source` elements to totals of type `T`, on one thread, so that the order of the additions is always the same.
template <class T, class Source = T>
eg_status scatter_add_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& result = *values[4].as.tensor;
  eg_tensor totals = result;
  if constexpr (!std::is_same_v<T, Source>) {
    totals.dtype = dtype_of<T>();
    totals.offset = 0;
    totals.memory = scratch_elements(context, result.numel, totals.dtype);
    if (totals.memory == nullptr) return out_of_memory(context);
  }
  transfer(*context, totals, *values[0].as.tensor);
  const eg_status status = walk_index(context, totals, values[1].as.integer, *values[2].as.tensor, *values[3].as.tensor,
                                      std::numeric_limits<int64_t>::max(), scatter_tile<T, Source>);
  if constexpr (!std::is_same_v<T, Source>) transfer(*context, result, totals);
  return status;
}

}  // namespace

void register_indexing(Registrar& registrar) {
  const auto add_gather = [&](uint32_t dtypes, eg_kernel_fn run) {
    registrar.add("gather", "(Tensor, Dim, Tensor) -> Tensor", dtypes, run);
  };
  add_gather(1U << EG_BOOL | 1U << EG_UINT8 | 1U << EG_INT8, gather_kernel<uint8_t>);
  add_gather(1U << EG_INT16 | 1U << EG_FLOAT16 | 1U << EG_BFLOAT16, gather_kernel<uint16_t>);
  add_gather(1U << EG_INT32 | 1U << EG_FLOAT32, gather_kernel<uint32_t>);
  add_gather(1U << EG_INT64 | 1U << EG_FLOAT64, gather_kernel<uint64_t>);

  const auto add_scatter = [&](uint32_t dtypes, eg_kernel_fn run) {
    registrar.add("scatter_add", "(Tensor, Dim, Tensor, Tensor) -> Tensor", dtypes, run);
  };
  add_scatter(1U << EG_BOOL, scatter_add_kernel<Bool>);
  add_scatter(1U << EG_UINT8 | 1U << EG_INT8, scatter_add_kernel<uint8_t>);
  add_scatter(1U << EG_INT16, scatter_add_kernel<int16_t>);
  add_scatter(1U << EG_INT32, scatter_add_kernel<int32_t>);
  add_scatter(1U << EG_INT64, scatter_add_kernel<int64_t>);
  add_scatter(1U << EG_FLOAT16, scatter_add_kernel<float, Half>);
  add_scatter(1U << EG_BFLOAT16, scatter_add_kernel<float, BFloat16>);
  add_scatter(1U << EG_FLOAT32, scatter_add_kernel<float>);
  add_scatter(1U << EG_FLOAT64, scatter_add_kernel<double>);
}

}  // namespace eagerly::cpu
