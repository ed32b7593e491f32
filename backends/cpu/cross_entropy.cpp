// The fused cross-entropy of logits and class indices, and its gradient.
#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <numeric>
#include <string_view>

#include "backends/cpu/arguments.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/registrar.h"
#include "backends/cpu/simd/softmax.h"
#include "backends/cpu/transfer.h"

namespace eagerly::cpu {
namespace {

// The arguments that both ops share.
template <class T>
struct Batch {
  const T* logits;
  const int64_t* targets;
  int64_t rows;
  int64_t classes;
  int64_t ignored;
  std::string_view reduction;
  int64_t counted_rows;

  // `values` starts at the logits. Checks the targets.
  eg_status read(eg_context* context, const eg_value* values) {
    const eg_tensor& input = *values[0].as.tensor;
    logits = dense_input<T>(context, input);
    targets = dense_input<int64_t>(context, *values[1].as.tensor);
    if (logits == nullptr || targets == nullptr) return out_of_memory(context);
    rows = input.sizes[0];
    classes = input.sizes[1];
    ignored = values[2].as.integer;
    reduction = std::string_view(values[3].as.string, values[3].count);
    counted_rows = 0;
    for (int64_t row = 0; row < rows; ++row) {
      if (targets[row] == ignored) continue;
      if (targets[row] < 0 || targets[row] >= classes) return fail_target(context, targets[row]);
      ++counted_rows;
    }
    return EG_OK;
  }

  static eg_status fail_target(eg_context* context, int64_t target) {
    std::array<char, 64> message{};
    static_cast<void>(std::snprintf(message.data(), message.size(), "Target %" PRId64 " is out of bounds.", target));
    return context->host->fail(context, EG_INDEX_ERROR, message.data());
  }
};

template <class T>
eg_status forward_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const auto& loops = *static_cast<const SoftmaxLoops<T>*>(context->kernel_data);
  const eg_tensor& result = *values[count - 1].as.tensor;
  Batch<T> batch{};
  if (const eg_status status = batch.read(context, values); status != EG_OK) return status;

  std::array<T, 256> few_losses;
  T* losses = batch.rows <= std::ssize(few_losses)
                  ? few_losses.data()
                  : static_cast<T*>(scratch_elements(context, batch.rows, dtype_of<T>()));
  if (losses == nullptr) return out_of_memory(context);
  parallel_for(*context, batch.rows, batch.rows * batch.classes, kHeavyGrain, [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      const int64_t target = batch.targets[row];
      losses[row] =
          target == batch.ignored ? 0 : loops.surprisal(batch.logits + row * batch.classes, batch.classes, target);
    }
  });

  if (batch.reduction == "none") {
    convert_run(bytes_of(result), result.dtype, losses, dtype_of<T>(), batch.rows);
    return EG_OK;
  }
  double total = std::accumulate(losses, losses + batch.rows, 0.0);
  if (batch.reduction == "mean") total /= static_cast<double>(batch.counted_rows);
  convert_run(bytes_of(result), result.dtype, &total, EG_FLOAT64, 1);
  return EG_OK;
}

template <class T>
eg_status backward_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const auto& loops = *static_cast<const SoftmaxLoops<T>*>(context->kernel_data);
  const eg_tensor& result = *values[count - 1].as.tensor;
  Batch<T> batch{};
  if (const eg_status status = batch.read(context, values + 1); status != EG_OK) return status;
  const T* upstream = dense_input<T>(context, *values[0].as.tensor);
  T* out = dense_result<T>(context, result);
  if (upstream == nullptr || out == nullptr) return out_of_memory(context);

  const int64_t upstream_step = batch.reduction == "none" ? 1 : 0;
  const T divisor = batch.reduction == "mean" ? static_cast<T>(batch.counted_rows) : 1;
  parallel_for(*context, batch.rows, result.numel, kHeavyGrain, [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      const int64_t at = row * batch.classes;
      if (batch.targets[row] == batch.ignored) {
        std::fill_n(out + at, batch.classes, T{0});
      } else {
        loops.surprisal_backward(batch.logits + at, batch.classes, batch.targets[row],
                                 upstream[row * upstream_step] / divisor, out + at);
      }
    }
  });
  return finish_result(*context, result, out);
}

template <class T>
void register_type(Registrar& registrar, const SoftmaxLoops<T>& loops, uint32_t dtypes) {
  registrar.add("_cross_entropy", "(Tensor, Tensor, int, str) -> Tensor", dtypes, forward_kernel<T>, &loops);
  registrar.add("_cross_entropy_backward", "(Tensor, Tensor, Tensor, int, str) -> Tensor", dtypes, backward_kernel<T>,
                &loops);
}

}  // namespace

void register_cross_entropy(Registrar& registrar) {
  const AllSoftmaxLoops& loops = softmax_loops_for(registrar.target());
  register_type(registrar, loops.floats, kFloatDtypes);
  register_type(registrar, loops.doubles, kDoubleDtypes);
}

}  // namespace eagerly::cpu
