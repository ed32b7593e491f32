// cumsum, cumprod, prod and the positions of running maxima.
#include <algorithm>
#include <array>
#include <functional>

#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

constexpr int64_t kColumnsPerTask = 256;

// Calls `run(at, block, column, width)` for groups of adjacent columns, whose first element is number `at`.
template <class Function>
void for_each_group(const eg_context& context, const Slices& slices, const Function& run) {
  const int64_t groups = divide_up(slices.inner, kColumnsPerTask);
  const int64_t elements = slices.outer * slices.length * slices.inner;
  parallel_for(context, slices.outer * groups, elements, kHeavyGrain, [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) {
      const int64_t block = groups == 1 ? task : task / groups;
      const int64_t column = (task - block * groups) * kColumnsPerTask;
      run(block * slices.length * slices.inner + column, block, column,
          std::min(kColumnsPerTask, slices.inner - column));
    }
  });
}

// Floats accumulate in double. Unless `kKeepsSteps`, only each slice's last total is stored.
template <class T, class Combine, bool kKeepsSteps>
eg_status accumulate_kernel(eg_context* context, const eg_value* values, int32_t count) {
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
  constexpr Total kIdentity = std::is_same_v<Combine, std::plus<>> ? -Total{0} : 1;
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& result = *values[count - 1].as.tensor;
  const T* in = dense_input<T>(context, input);
  T* out = dense_result<T>(context, result);
  if (in == nullptr || out == nullptr) return out_of_memory(context);
  const Slices slices =
      values[1].tag == EG_VALUE_NONE ? Slices{1, input.numel, 1} : slices_along(input, values[1].as.integer);

  for_each_group(*context, slices, [&](int64_t at, int64_t block, int64_t column, int64_t width) {
    if (slices.inner == 1) {
      Total total = kIdentity;
      for (const int64_t end = at + slices.length; at < end; ++at) {
        total = Combine()(total, in[at]);
        if constexpr (kKeepsSteps) out[at] = static_cast<T>(total);
      }
      if constexpr (!kKeepsSteps) out[block] = static_cast<T>(total);
      return;
    }
    std::array<Total, kColumnsPerTask> totals;
    std::fill_n(totals.begin(), width, kIdentity);
    for (int64_t step = 0; step < slices.length; ++step, at += slices.inner) {
      for (int64_t i = 0; i < width; ++i) {
        totals[i] = Combine()(totals[i], in[at + i]);
        if constexpr (kKeepsSteps) out[at + i] = static_cast<T>(totals[i]);
      }
    }
    if constexpr (!kKeepsSteps) std::copy_n(totals.begin(), width, out + block * slices.inner + column);
  });
  return finish_result(*context, result, out);
}

template <class T>
eg_status cummax_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const T* in = dense_input<T>(context, *values[0].as.tensor);
  if (in == nullptr) return out_of_memory(context);
  auto* out = elements_of<int64_t>(*values[2].as.tensor);
  const Slices slices = slices_along(*values[0].as.tensor, values[1].as.integer);
  for_each_group(*context, slices, [&](int64_t at, int64_t /*block*/, int64_t /*column*/, int64_t width) {
    for (int64_t start = at; start < at + width; ++start) {
      int64_t best = 0;
      for (int64_t step = 0; step < slices.length; ++step) {
        const T value = in[start + step * slices.inner];
        if (value >= in[start + best * slices.inner] || std::not_equal_to<>()(value, value)) best = step;
        out[start + step * slices.inner] = best;
      }
    }
  });
  return EG_OK;
}

template <class T>
void register_type(Registrar& registrar, uint32_t dtypes) {
  const char* scan = "(Tensor, Dim, DType?) -> Tensor";
  registrar.add("cumsum", scan, dtypes, accumulate_kernel<T, std::plus<>, true>, nullptr, EG_KERNEL_CASTS);
  registrar.add("cumprod", scan, dtypes, accumulate_kernel<T, std::multiplies<>, true>, nullptr, EG_KERNEL_CASTS);
  registrar.add("prod", "(Tensor, Dim?, bool, DType?) -> Tensor", dtypes,
                accumulate_kernel<T, std::multiplies<>, false>, nullptr, EG_KERNEL_CASTS);
  registrar.add("_cummax_indices", "(Tensor, Dim) -> Tensor", dtypes, cummax_kernel<T>);
}

}  // namespace

void register_scans(Registrar& registrar) {
  register_type<float>(registrar, kFloatDtypes);
  register_type<double>(registrar, kDoubleDtypes);
  register_type<int64_t>(registrar, kIntegerDtypes);
}

}  // namespace eagerly::cpu
