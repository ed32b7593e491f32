// The fused steps of the optimizers: one pass over each parameter and its state.
#include "simd/optimizers.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

constexpr int64_t kChunk = 1024;
constexpr size_t kGradients = 1;  // the one list that is not written

template <class T, class Options>
struct Step {
  // Elements `at` to `at + count` of the tensors at `position`.
  void run(int32_t position, int64_t at, int64_t count) const {
    StepRuns<char> stored{};
    for (size_t i = 0; i < lists.size(); ++i) {
      if (lists[i].count > 0) stored[i] = bytes_of(*lists[i].as.tensors[position]) + at * eg_dtype_size(dtype);
    }
    StepRuns<T> runs{};
    if (dtype == dtype_of<T>()) {
      std::ranges::transform(stored, runs.begin(), [](char* bytes) { return reinterpret_cast<T*>(bytes); });
      return loop(options, runs, count);
    }
    alignas(64) std::array<std::array<T, kChunk>, kMaxStepLists> widened;
    for (int64_t done = 0; done < count; done += kChunk) {
      const int64_t length = std::min(kChunk, count - done);
      const int64_t skipped = done * eg_dtype_size(dtype);
      for (size_t i = 0; i < lists.size(); ++i) {
        if (stored[i] == nullptr) continue;
        runs[i] = widened[i].data();
        convert_run(runs[i], dtype_of<T>(), stored[i] + skipped, dtype, length);
      }
      loop(options, runs, length);
      for (size_t i = 0; i < lists.size(); ++i) {
        if (stored[i] != nullptr && i != kGradients)
          convert_run(stored[i] + skipped, dtype, runs[i], dtype_of<T>(), length);
      }
    }
  }

  // The threads share the elements of all tensors, as if those were laid end to end.
  eg_status run_all(const eg_context& context) const {
    const std::span params(lists[0].as.tensors, lists[0].count);
    int64_t total = 0;
    for (const eg_tensor* param : params) total += param->numel;
    parallel_for(context, total, total, 2 * kHeavyGrain, [&](int64_t first, int64_t last) {
      int64_t start = 0;
      for (int32_t position = 0; position < lists[0].count && start < last; start += params[position++]->numel) {
        const int64_t from = std::max(first, start);
        const int64_t to = std::min(last, start + params[position]->numel);
        if (from < to) run(position, from - start, to - from);
      }
    });
    return EG_OK;
  }

  std::span<const eg_value> lists;
  eg_dtype dtype;
  StepLoop<T, Options> loop;
  Options options;
};

template <class T>
const StepLoopsOf<T>& loops_of(const eg_context& context) {
  return *static_cast<const StepLoopsOf<T>*>(context.kernel_data);
}

double real(const eg_value& value) { return number_as<double>(value); }
bool flag(const eg_value& value) { return value.as.integer != 0; }

template <class T>
eg_status sgd_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const SgdOptions options{.slope = {.weight_decay = real(values[7]), .maximize = flag(values[9])},
                           .lr = real(values[4]),
                           .momentum = real(values[5]),
                           .dampening = real(values[6]),
                           .nesterov = flag(values[8]),
                           .is_first = flag(values[3])};
  return Step<T, SgdOptions>{{values, 3}, context->dtype, loops_of<T>(*context).sgd, options}.run_all(*context);
}

template <class T>
eg_status adam_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const double step = real(values[5]);
  const double lr = real(values[6]);
  const double beta1 = real(values[7]);
  const double beta2 = real(values[8]);
  const double decay = real(values[10]);
  const bool is_decoupled = flag(values[11]);
  const AdamOptions options{.slope = {.weight_decay = is_decoupled ? 0 : decay, .maximize = flag(values[12])},
                            .shrinkage = is_decoupled ? 1 - lr * decay : 1,
                            .beta1 = beta1,
                            .beta2 = beta2,
                            .correction = 1 / std::sqrt(1 - std::pow(beta2, step)),
                            .eps = real(values[9]),
                            .rate = lr / (1 - std::pow(beta1, step))};
  return Step<T, AdamOptions>{{values, 5}, context->dtype, loops_of<T>(*context).adam, options}.run_all(*context);
}

template <class T>
eg_status rmsprop_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const RmspropOptions options{.slope = {.weight_decay = real(values[8]), .maximize = flag(values[10])},
                               .lr = real(values[5]),
                               .alpha = real(values[6]),
                               .eps = real(values[7]),
                               .momentum = real(values[9])};
  return Step<T, RmspropOptions>{{values, 5}, context->dtype, loops_of<T>(*context).rmsprop, options}.run_all(*context);
}

template <class T>
void register_steps(Registrar& registrar, uint32_t dtypes, const StepLoopsOf<T>& loops) {
  registrar.add("_sgd_step_",
                "(Tensor[], Tensor[], Tensor[], bool, float, float, float, float, bool, bool) -> Tensor[]", dtypes,
                sgd_kernel<T>, &loops);
  registrar.add("_adam_step_",
                "(Tensor[], Tensor[], Tensor[], Tensor[], Tensor[], float, float, float, float, float, float, bool, "
                "bool) -> Tensor[]",
                dtypes, adam_kernel<T>, &loops);
  registrar.add(
      "_rmsprop_step_",
      "(Tensor[], Tensor[], Tensor[], Tensor[], Tensor[], float, float, float, float, float, bool) -> Tensor[]", dtypes,
      rmsprop_kernel<T>, &loops);
}

}  // namespace

void register_optimizers(Registrar& registrar) {
  const StepLoops& loops = step_loops_for(registrar.target());
  register_steps(registrar, kFloatDtypes, loops.floats);
  register_steps(registrar, kDoubleDtypes, loops.doubles);
}

}  // namespace eagerly::cpu
