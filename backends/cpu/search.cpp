// argmax and argmin.
#include <algorithm>
#include <array>

#include "arguments.h"
#include "parallel.h"
#include "reduction_plan.h"
#include "registrar.h"
#include "simd/reduce.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

constexpr int64_t kStageElements = 1024;
// Fewer columns than this fill too little of a vector, and are searched one after another.
constexpr int64_t kMinColumns = 8;

template <class T>
using Stage = std::array<T, kStageElements>;

// The first `count` elements of a plane's first row, as adjacent values of type `T`.
template <class T>
const T* staged(const Plane& plane, int64_t count, Stage<T>& stage) {
  if (plane.dtype == dtype_of<T>() && plane.inner_stride == sizeof(T)) return reinterpret_cast<const T*>(plane.data);
  transfer(Plane::packed(stage.data(), dtype_of<T>(), 0), plane, count, 1);
  return stage.data();
}

template <class T>
[[gnu::noinline]] int64_t search_long_row(const Search<T>& search, const Plane& row, int64_t length) {
  alignas(64) Stage<T> stage;
  T best = 0;
  int64_t position = 0;
  for (int64_t first = 0; first < length; first += kStageElements) {
    const int64_t count = std::min(kStageElements, length - first);
    const T* elements = staged(row.from(0, first), count, stage);
    const int64_t found = search.in_row(elements, count);
    if (first == 0 || search.beats(elements[found], best)) {
      best = elements[found];
      position = first + found;
    }
  }
  return position;
}

template <class T>
int64_t search_row(const Search<T>& search, const Plane& row, int64_t length) {
  if (row.dtype != dtype_of<T>() || length > kStageElements) return search_long_row(search, row, length);
  const auto* elements = reinterpret_cast<const T*>(row.data);
  if (row.inner_stride == sizeof(T)) return search.in_row(elements, length);
  return search.in_strided_row(elements, row.inner_stride / int64_t{sizeof(T)}, length);
}

template <class T>
void search_columns(const Search<T>& search, const Plane& rows, int64_t width, int64_t length, int64_t* out,
                    int64_t out_stride) {
  alignas(64) Stage<T> stage;
  alignas(64) Stage<T> best;
  alignas(64) Stage<int64_t> positions;
  std::copy_n(staged(rows, width, stage), width, best.data());
  std::fill_n(positions.data(), width, 0);
  for (int64_t row = 1; row < length; ++row) {
    search.update_columns(staged(rows.from(row, 0), width, stage), width, row, best.data(), positions.data());
  }
  for (int64_t i = 0; i < width; ++i) out[i * out_stride] = positions[i];
}

template <class T>
eg_status search_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const auto& search = *static_cast<const Search<T>*>(context->kernel_data);
  const eg_tensor& input = *values[0].as.tensor;
  auto* result = elements_of<int64_t>(*values[count - 1].as.tensor);
  const int64_t size = eg_dtype_size(input.dtype);
  if (values[1].tag == EG_VALUE_NONE && input.rank != 1) {
    void* flat = is_contiguous(input) ? bytes_of(input) : dense_copy(context, input, input.dtype);
    if (flat == nullptr) return out_of_memory(context);
    *result = search_row(search, Plane::packed(flat, input.dtype, 0), input.numel);
    return EG_OK;
  }

  const int64_t dim = values[1].tag == EG_VALUE_NONE ? 0 : values[1].as.integer;
  const ReductionPlan plan(input, uint64_t{1} << dim, kStageElements / 4);
  const int64_t length = plan.reduced(0).size;
  const int64_t along = plan.reduced(0).input_stride * size;
  const int64_t across = plan.strip().input_stride * size;
  parallel_for(*context, plan.task_count(), input.numel, kLightGrain, [&](int64_t first, int64_t last) {
    for (int64_t index = first; index < last; ++index) {
      const ReductionPlan::Task task = plan.task(index);
      char* data = bytes_of(input) + task.input_offset * size;
      int64_t* out = result + task.result_offset;
      if (!plan.reduces_rows() && task.width >= kMinColumns) {
        search_columns(search, {data, input.dtype, across, along}, task.width, length, out, plan.strip().result_stride);
        continue;
      }
      for (int64_t i = 0; i < task.width; ++i) {
        out[i * plan.strip().result_stride] = search_row(search, {data + i * across, input.dtype, along, 0}, length);
      }
    }
  });
  return EG_OK;
}

template <class T>
void register_type(Registrar& registrar, const ReduceLoops<T>& loops, uint32_t dtypes) {
  registrar.add("argmax", "(Tensor, Dim?, bool) -> Tensor", dtypes, search_kernel<T>, &loops.argmax);
  registrar.add("argmin", "(Tensor, Dim?, bool) -> Tensor", dtypes, search_kernel<T>, &loops.argmin);
}

}  // namespace

void register_searches(Registrar& registrar) {
  const AllReduceLoops& loops = reduce_loops_for(registrar.target());
  register_type(registrar, loops.floats, kFloatDtypes);
  register_type(registrar, loops.doubles, kDoubleDtypes);
  register_type(registrar, loops.integers, kIntegerDtypes);
}

}  // namespace eagerly::cpu
