// The fused cross-entropy of logits and class indices, and its gradient.
#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>

#include "arguments.h"
#include "bad_target.h"
#include "parallel.h"
#include "registrar.h"
#include "simd/softmax.h"
#include "transfer.h"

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
      if (targets[row] < 0 || targets[row] >= classes) return fail_on_target(context, targets[row]);
      ++counted_rows;
    }
    return EG_OK;
  }
};

// Rows are normalised this many elements at a time, which stay in the first-level cache for the next step.
constexpr int64_t kChunkElements = 2048;
// Up to this many classes, normalising rows together repays storing all of their results.
constexpr int64_t kFewClasses = 32;

template <class T>
void write_losses(const SoftmaxLoops<T>& loops, const Batch<T>& batch, int64_t first, int64_t last, T* losses) {
  constexpr int64_t kRows = kChunkElements / kFewClasses;
  alignas(64) std::array<T, kChunkElements> normalised;
  const int64_t classes = batch.classes;
  const bool has_few_classes = classes > 0 && classes <= kFewClasses;
  for (; first < last; first += kRows) {
    const int64_t rows = std::min(kRows, last - first);
    const T* logits = batch.logits + first * classes;
    if (has_few_classes) loops.log_softmax(logits, logits, normalised.data(), {rows, classes, 1});
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t target = batch.targets[first + row];
      if (target == batch.ignored) {
        losses[first + row] = 0;
      } else {
        losses[first + row] = has_few_classes ? -normalised[row * classes + target]
                                              : loops.surprisal(logits + row * classes, classes, target);
      }
    }
  }
}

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
  parallel_for(*context, batch.rows, batch.rows * batch.classes, kHeavyGrain,
               [&](int64_t first, int64_t last) { write_losses(loops, batch, first, last, losses); });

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
  const int64_t classes = batch.classes;
  const int64_t chunk_rows = divide_up(kChunkElements, classes);
  parallel_for(*context, batch.rows, result.numel, kHeavyGrain, [&](int64_t first, int64_t last) {
    for (; first < last; first += chunk_rows) {
      const int64_t end = std::min(first + chunk_rows, last);
      const T* logits = batch.logits + first * classes;
      loops.softmax(logits, logits, out + first * classes, {end - first, classes, 1});
      for (int64_t row = first; row < end; ++row) {
        T* gradients = out + row * classes;
        if (batch.targets[row] == batch.ignored) {
          std::fill_n(gradients, classes, T{0});
          continue;
        }
        const T scale = upstream[row * upstream_step] / divisor;
        const T chosen = gradients[batch.targets[row]];
        for (int64_t i = 0; i < classes; ++i) gradients[i] *= scale;
        gradients[batch.targets[row]] = (chosen - 1) * scale;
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
