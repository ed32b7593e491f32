#include "dropout.h"

#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

template <class T>
eg_status dropout_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  constexpr int64_t kChunk = DropoutMask::kChunk;
  const eg_tensor& input = *values[0].as.tensor;
  const DropoutMask mask(*static_cast<const RandomLoops*>(context->kernel_data), values + 1);
  const auto* from =
      static_cast<char*>(is_contiguous(input) ? bytes_of(input) : dense_copy(context, input, input.dtype));
  if (from == nullptr) return out_of_memory(context);
  char* to = bytes_of(*values[4].as.tensor);
  const int64_t size = eg_dtype_size(input.dtype);
  parallel_for(*context, divide_up(input.numel, kChunk), input.numel, kHeavyGrain, [&](int64_t first, int64_t last) {
    for (int64_t at = first * kChunk; at < last * kChunk; at += kChunk) {
      const int64_t count = std::min(kChunk, input.numel - at);
      if (input.dtype == dtype_of<T>()) {
        mask.apply(reinterpret_cast<const T*>(from) + at, reinterpret_cast<T*>(to) + at, at, count);
        continue;
      }
      alignas(64) std::array<T, kChunk> widened;
      convert_run(widened.data(), dtype_of<T>(), from + at * size, input.dtype, count);
      mask.apply(widened.data(), widened.data(), at, count);
      convert_run(to + at * size, input.dtype, widened.data(), dtype_of<T>(), count);
    }
  });
  return EG_OK;
}

}  // namespace

void register_dropout(Registrar& registrar) {
  const RandomLoops* loops = &random_loops_for(registrar.target());
  registrar.add("_dropout", "(Tensor, float, int, int) -> Tensor", kFloatDtypes, dropout_kernel<float>, loops);
  registrar.add("_dropout", "(Tensor, float, int, int) -> Tensor", kDoubleDtypes, dropout_kernel<double>, loops);
}

}  // namespace eagerly::cpu
