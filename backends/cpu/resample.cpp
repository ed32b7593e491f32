// _resample and its gradient.
#include <array>
#include <utility>

#include "registrar.h"
#include "separable.h"
#include "transfer.h"
#include "workspace.h"

namespace eagerly::cpu {
namespace {

template <class T>
Pass<T> adjoint_of(eg_context* context, const Pass<T>& pass) {
  Span* spans = transposed_spans(context, pass);
  int64_t total = 0;
  for (int64_t i = 0; i < pass.length; ++i) spans[i].first_weight = std::exchange(total, total + spans[i].count);
  T* weights = scratch_array<T>(context, total);
  for (int64_t i = 0; i < pass.length; ++i) {
    for (int64_t tap = 0; tap < spans[i].count; ++tap) {
      const Span& own = pass.spans[spans[i].first + tap];
      weights[spans[i].first_weight + tap] = pass.weights[own.first_weight + i - own.first];
    }
  }
  return {pass.count, pass.length, spans, 1, weights, nullptr};
}

template <class T, bool kBackward>
void resample_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& table = *values[1].as.tensor;
  const eg_value& counts = values[count - 3];
  const int64_t* bounds = values[count - 2].as.integers;
  const eg_tensor& result = *values[count - 1].as.tensor;
  const int64_t* lengths = (kBackward ? result : input).sizes + input.rank - counts.count;
  const T* weights = obtained(dense_input<T>(context, table));
  Span* spans = scratch_array<Span>(context, table.sizes[0]);
  for (int64_t i = 0; i < table.sizes[0]; ++i) spans[i] = {bounds[2 * i], bounds[2 * i + 1], i * table.sizes[1]};

  std::array<Pass<T>, 3> passes;
  for (int32_t a = 0; a < counts.count; spans += counts.as.integers[a++]) {
    passes[a] = {lengths[a], counts.as.integers[a], spans, 1, weights, nullptr};
    if (kBackward) passes[a] = adjoint_of(context, passes[a]);
  }
  run_passes<T>(context, std::span(passes).first(counts.count), input, result);
}

template <class T>
void register_type(Registrar& registrar, const SpanLoops<T>& loops, uint32_t dtypes) {
  registrar.add("_resample", "(Tensor, Tensor, int[], int[]) -> Tensor", dtypes,
                reporting_exhaustion<resample_kernel<T, false>>, &loops);
  registrar.add("_resample_backward", "(Tensor, Tensor, int[], int[], int[]) -> Tensor", dtypes,
                reporting_exhaustion<resample_kernel<T, true>>, &loops);
}

}  // namespace

void register_resampling(Registrar& registrar) {
  const AllSpanLoops& loops = span_loops_for(registrar.target());
  register_type(registrar, loops.floats, kFloatDtypes);
  register_type(registrar, loops.doubles, kDoubleDtypes);
}

}  // namespace eagerly::cpu
