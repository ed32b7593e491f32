// vector_norm of order 2 over trailing dimensions, in one pass. The composite takes the other cases.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "parallel.h"
#include "registrar.h"
#include "simd/product.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

// Long vectors are cut into pieces of a fixed length, so that the result does not depend on the number of threads.
constexpr int64_t kPieceLength = 1 << 15;

template <class T>
T sum_of_squares(const eg_context& context, const T* elements, int64_t length) {
  T total = 0;
  const ProductLoop<T> loop = *static_cast<const ProductLoop<T>*>(context.kernel_data);
  loop({1, 1, length, {elements, 0, 1}, {elements, 1, 0}, nullptr, &total, 1});
  return total;
}

bool names_trailing_dims(uint64_t dims, int32_t rank) {
  return dims != 0 && std::countr_zero(dims) + std::popcount(dims) == rank;
}

template <class T>
eg_status norm_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& result = *values[count - 1].as.tensor;
  const int64_t length = input.numel / result.numel;
  if (number_as<double>(values[1]) != 2 || length < 2 ||
      !names_trailing_dims(static_cast<uint64_t>(values[2].as.integer), input.rank)) {
    return EG_DECLINED;
  }
  const T* elements = dense_input<T>(context, input);
  T* norms = dense_result<T>(context, result);
  if (elements == nullptr || norms == nullptr) return out_of_memory(context);
  if (length <= kPieceLength) {
    parallel_for(*context, result.numel, input.numel, kLightGrain, [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        norms[row] = std::sqrt(sum_of_squares(*context, elements + row * length, length));
      }
    });
    return finish_result(*context, result, norms);
  }

  const int64_t pieces = divide_up(length, kPieceLength);
  auto* totals = static_cast<T*>(scratch_elements(context, result.numel * pieces, dtype_of<T>()));
  if (totals == nullptr) return out_of_memory(context);
  parallel_for(*context, result.numel * pieces, input.numel, kLightGrain, [&](int64_t first, int64_t last) {
    for (int64_t piece = first; piece < last; ++piece) {
      const int64_t start = piece % pieces * kPieceLength;
      totals[piece] =
          sum_of_squares(*context, elements + piece / pieces * length + start, std::min(kPieceLength, length - start));
    }
  });
  for (int64_t row = 0; row < result.numel; ++row) {
    norms[row] = static_cast<T>(std::sqrt(std::accumulate(totals + row * pieces, totals + (row + 1) * pieces, 0.0)));
  }
  return finish_result(*context, result, norms);
}

}  // namespace

void register_norm(Registrar& registrar) {
  const ProductLoops& loops = product_loops_for(registrar.target());
  const char* signature = "(Tensor, Scalar, Dims, bool, DType?) -> Tensor";
  registrar.add("vector_norm", signature, kFloatDtypes, norm_kernel<float>, &loops.floats, EG_KERNEL_CASTS);
  registrar.add("vector_norm", signature, kDoubleDtypes, norm_kernel<double>, &loops.doubles, EG_KERNEL_CASTS);
}

}  // namespace eagerly::cpu
