// Maximum and average pooling, and their gradients.
#include <array>
#include <atomic>
#include <limits>

#include "bad_index.h"
#include "registrar.h"
#include "separable.h"
#include "transfer.h"
#include "windows.h"
#include "workspace.h"

namespace eagerly::cpu {
namespace {

// `lists` are the op's count, kernel_size, stride and padding. Adaptive windows get a kernel of 0.
Axis pooled_axis(const eg_tensor& unpooled, const eg_value* lists, const eg_value* dilation, int32_t a) {
  Axis axis{unpooled.sizes[unpooled.rank - lists[0].count + a], lists[0].as.integers[a], 0};
  if (lists[1].count == 0) return axis;
  axis.kernel = lists[1].as.integers[a];
  axis.stride = lists[2].as.integers[a];
  axis.padding = lists[3].as.integers[a];
  if (dilation != nullptr) axis.dilation = dilation->as.integers[a];
  return axis;
}

Span span_of_window(const Axis& axis, int64_t window) {
  if (axis.kernel == 0) {
    const int64_t first = window * axis.length / axis.count;
    return {first, ((window + 1) * axis.length - 1) / axis.count + 1 - first, 0};
  }
  const int64_t start = window * axis.stride - axis.padding;
  const int64_t before = start >= 0 ? 0 : divide_up(-start, axis.dilation);
  const bool fits = start + axis.extent() <= axis.length;
  return {start + before * axis.dilation, (fits ? axis.kernel : divide_up(axis.length - start, axis.dilation)) - before,
          0};
}

template <class T>
Pass<T> pass_over(eg_context* context, const Axis& axis) {
  Span* spans = scratch_array<Span>(context, axis.count);
  for (int64_t window = 0; window < axis.count; ++window) spans[window] = span_of_window(axis, window);
  return {axis.length, axis.count, spans, axis.dilation, nullptr, nullptr};
}

template <class T>
void maximise(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& input = *values[0].as.tensor;
  std::array<Pass<T>, 3> passes;
  for (int32_t a = 0; a < values[1].count; ++a)
    passes[a] = pass_over<T>(context, pooled_axis(input, values + 1, values + 5, a));
  run_passes<T>(context, std::span(passes).first(values[1].count), input, *values[6].as.tensor,
                count == 8 ? values[7].as.tensor : nullptr);
}

template <class T>
eg_status max_pool_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& input = *values[0].as.tensor;
  const Slices plane = slices_along(input, input.rank - values[1].count);
  if (count == 8 && plane.length * plane.inner > std::numeric_limits<Position<T>>::max()) return EG_DECLINED;
  return reporting_exhaustion<maximise<T>>(context, values, count);
}

template <class T>
eg_status max_pool_backward_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& upstream = *values[0].as.tensor;
  const eg_tensor& result = *values[4].as.tensor;
  const T* grads = dense_input<T>(context, upstream);
  const auto* indices = dense_input<int64_t>(context, *values[1].as.tensor);
  T* out = dense_result<T>(context, result);
  if (grads == nullptr || indices == nullptr || out == nullptr) return out_of_memory(context);

  const int64_t dim = result.rank - values[3].count;
  const int64_t planes = slices_along(result, dim).outer;
  const int64_t pixels = result.numel / planes;
  const int64_t windows = upstream.numel / planes;
  std::atomic<const int64_t*> stray = nullptr;
  parallel_for(*context, planes, result.numel + upstream.numel, kLightGrain / 2, [&](int64_t first, int64_t last) {
    for (; first < last; ++first) {
      T* plane = out + first * pixels;
      std::fill_n(plane, pixels, T{0});
      const T* grad = grads + first * windows;
      for (const int64_t *index = indices + first * windows, *end = index + windows; index != end; ++index) {
        const int64_t position = *index;
        if (position < 0 || position >= pixels) return stray.store(index);
        plane[position] += *grad++;
      }
    }
  });
  if (stray != nullptr) return fail_on_index(context, *stray, dim, pixels);
  return finish_result(*context, result, out);
}

// `lists` go on with count_include_pad and the divisor, which the first axis applies alone.
template <class T>
T* divisors_of(eg_context* context, const Axis& axis, const Pass<T>& pass, const eg_value* lists, int32_t a) {
  T* divisors = scratch_array<T>(context, axis.count);
  const bool counts_padding = lists[4].as.integer != 0 && axis.kernel != 0;
  for (int64_t window = 0; window < axis.count; ++window) {
    int64_t divisor = pass.spans[window].count;
    if (counts_padding) divisor = std::min(axis.kernel, axis.length + 2 * axis.padding - window * axis.stride);
    if (lists[5].tag != EG_VALUE_NONE) divisor = a == 0 ? lists[5].as.integer : 1;
    divisors[window] = static_cast<T>(divisor);
  }
  return divisors;
}

template <class T, bool kBackward>
void avg_pool_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& result = *values[count - 1].as.tensor;
  const eg_value* lists = values + (kBackward ? 2 : 1);
  std::array<Pass<T>, 3> passes;
  for (int32_t a = 0; a < lists[0].count; ++a) {
    const Axis axis = pooled_axis(kBackward ? result : input, lists, nullptr, a);
    const Pass<T> pass = pass_over<T>(context, axis);
    T* divisors = divisors_of(context, axis, pass, lists, a);
    if (kBackward) {
      std::transform(divisors, divisors + axis.count, divisors, [](T divisor) { return 1 / divisor; });
      passes[a] = {axis.count, axis.length, transposed_spans(context, pass), 1, divisors, nullptr};
    } else {
      // Dividing the sum, unlike weighting its terms, gives the mean of equal small integers exactly.
      const int64_t longest = std::ranges::max(std::span(pass.spans, axis.count), {}, &Span::count).count;
      T* ones = scratch_array<T>(context, longest);
      std::fill_n(ones, longest, T{1});
      passes[a] = {axis.length, axis.count, pass.spans, 1, ones, divisors};
    }
  }
  run_passes<T>(context, std::span(passes).first(lists[0].count), input, result);
}

template <class T>
eg_status avg_pool_backward_kernel(eg_context* context, const eg_value* values, int32_t count) {
  if (values[0].as.tensor->numel == 0) return EG_DECLINED;
  return reporting_exhaustion<avg_pool_kernel<T, true>>(context, values, count);
}

template <class T>
void register_type(Registrar& registrar, const SpanLoops<T>& loops, uint32_t dtypes) {
  registrar.add("_max_pool", "(Tensor, int[], int[], int[], int[], int[]) -> Tensor, Tensor", dtypes,
                max_pool_kernel<T>, &loops);
  registrar.add("_max_pool_values", "(Tensor, int[], int[], int[], int[], int[]) -> Tensor", dtypes, max_pool_kernel<T>,
                &loops);
  registrar.add("_max_pool_backward", "(Tensor, Tensor, int[], int[]) -> Tensor", dtypes, max_pool_backward_kernel<T>);
  registrar.add("_avg_pool", "(Tensor, int[], int[], int[], int[], bool, int?) -> Tensor", dtypes,
                reporting_exhaustion<avg_pool_kernel<T, false>>, &loops);
  registrar.add("_avg_pool_backward", "(Tensor, int[], int[], int[], int[], int[], bool, int?) -> Tensor", dtypes,
                avg_pool_backward_kernel<T>, &loops);
}

}  // namespace

void register_pooling(Registrar& registrar) {
  const AllSpanLoops& loops = span_loops_for(registrar.target());
  register_type(registrar, loops.floats, kFloatDtypes);
  register_type(registrar, loops.doubles, kDoubleDtypes);
}

}  // namespace eagerly::cpu
