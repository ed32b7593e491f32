// cross, for operands of one shape. The composite broadcasts.
#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

template <class T>
eg_status cross_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& other = *values[1].as.tensor;
  const int64_t dim = values[2].as.integer;
  const eg_tensor& result = *values[3].as.tensor;
  if (input.numel != result.numel || other.numel != result.numel) return EG_DECLINED;
  const T* a = dense_input<T>(context, input);
  const T* b = dense_input<T>(context, other);
  T* c = dense_result<T>(context, result);
  if (a == nullptr || b == nullptr || c == nullptr) return out_of_memory(context);
  const int64_t inner = slices_along(result, dim).inner;
  parallel_for(*context, result.numel / 3, result.numel, kLightGrain, [=](int64_t first, int64_t last) {
    int64_t column = first % inner;
    for (int64_t x = 3 * first - 2 * column; first < last; ++first, ++x) {
      const int64_t y = x + inner;
      const int64_t z = y + inner;
      c[x] = a[y] * b[z] - a[z] * b[y];
      c[y] = a[z] * b[x] - a[x] * b[z];
      c[z] = a[x] * b[y] - a[y] * b[x];
      if (++column == inner) {
        column = 0;
        x = z;
      }
    }
  });
  return finish_result(*context, result, c);
}

}  // namespace

void register_cross(Registrar& registrar) {
  registrar.add("cross", "(Tensor, Tensor, Dim) -> Tensor", kFloatDtypes, cross_kernel<float>);
  registrar.add("cross", "(Tensor, Tensor, Dim) -> Tensor", kDoubleDtypes, cross_kernel<double>);
}

}  // namespace eagerly::cpu
