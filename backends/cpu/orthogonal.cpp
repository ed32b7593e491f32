// The factorisations by orthogonal transformations: QR, symmetric eigenvalues and singular values.
#include <algorithm>
#include <cmath>

#include "lapack.h"
#include "registrar.h"

namespace eagerly::cpu {
namespace {

using lapack::routine;

template <class T>
eg_status geqrf_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& input = *values[0].as.tensor;
  if (!suits_lapack(input)) return too_large_for_lapack(context);
  const auto m = static_cast<int32_t>(row_count(input));
  const auto n = static_cast<int32_t>(column_count(input));
  const auto geqrf = routine<T>(lapack::sgeqrf_, lapack::dgeqrf_);
  T* a = by_columns<T>(context, input);
  T* tau = elements_of<T>(*values[2].as.tensor);
  // A smaller workspace than LAPACK would like only narrows its panels.
  const int32_t work_size = n * std::min({m, n, 64});
  T* work = scratch_for<T>(context, work_size);
  if (a == nullptr || work == nullptr) return out_of_memory(context);
  for (int64_t i = 0; i < input.numel / m / n; ++i) {
    int32_t info = 0;
    geqrf(m, n, a + i * m * n, m, tau + i * std::min(m, n), work, work_size, info);
  }
  store_from_columns(*context, *values[1].as.tensor, a);
  return EG_OK;
}

template <class T>
eg_status householder_product_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& scales = *values[1].as.tensor;
  if (!suits_lapack(input)) return EG_DECLINED;
  const auto m = static_cast<int32_t>(row_count(input));
  const auto n = static_cast<int32_t>(column_count(input));
  const auto k = static_cast<int32_t>(scales.sizes[scales.rank - 1]);
  T* a = by_columns<T>(context, input);
  const T* tau = dense_input<T>(context, scales);
  const int32_t work_size = n * std::min(n, 64);
  T* work = scratch_for<T>(context, work_size);
  if (a == nullptr || tau == nullptr || work == nullptr) return out_of_memory(context);
  for (int64_t i = 0; i < input.numel / m / n; ++i) {
    int32_t info = 0;
    routine<T>(lapack::sorgqr_, lapack::dorgqr_)(m, n, k, a + i * m * n, m, tau + i * k, work, work_size, info);
  }
  store_from_columns(*context, *values[2].as.tensor, a);
  return EG_OK;
}

template <class T>
eg_status eigh_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& input = *values[0].as.tensor;
  const bool is_upper = values[1].as.integer != 0;
  const bool has_vectors = values[2].as.integer != 0;
  T* w = elements_of<T>(*values[3].as.tensor);
  auto* info = elements_of<int32_t>(*values[5].as.tensor);
  const int64_t batch = values[5].as.tensor->numel;
  std::fill_n(info, batch, 0);
  if (input.numel == 0) return EG_OK;
  if (!suits_lapack(input, has_vectors ? 1 : 0)) return too_large_for_lapack(context);
  const auto n = static_cast<int32_t>(row_count(input));
  T* a = by_columns<T>(context, input);
  if (a == nullptr) return out_of_memory(context);
  const auto syevd = [&](int64_t i, T* work, int32_t work_size, int32_t* integers, int32_t integer_count) {
    routine<T>(lapack::ssyevd_, lapack::dsyevd_)(has_vectors ? 'V' : 'N', is_upper ? 'U' : 'L', n, a + i * n * n, n,
                                                 w + i * n, work, work_size, integers, integer_count, info[i], 1, 1);
  };
  T answer = 0;
  int32_t integer_count = 0;
  syevd(0, &answer, -1, &integer_count, -1);
  const int32_t work_size = workspace_size(answer);
  T* work = scratch_for<T>(context, work_size);
  auto* integers = scratch_for<int32_t>(context, integer_count);
  if (work == nullptr || integers == nullptr) return out_of_memory(context);
  for (int64_t i = 0; i < batch; ++i) {
    if (is_finite_triangle(a + i * n * n, n, is_upper)) {
      syevd(i, work, work_size, integers, integer_count);
    } else {
      std::fill_n(w + i * n, n, NAN);
      std::fill_n(a + i * n * n, int64_t{n} * n, NAN);
    }
  }
  if (has_vectors) store_from_columns(*context, *values[4].as.tensor, a);
  return EG_OK;
}

template <class T>
void fill_with_identities(const eg_tensor& squares) {
  if (squares.numel == 0) return;
  const int64_t n = row_count(squares);
  T* elements = elements_of<T>(squares);
  std::fill_n(elements, squares.numel, T{0});
  for (int64_t row = 0; row < squares.numel / n; ++row) elements[row * n + row % n] = 1;
}

template <class T>
eg_status svd_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& input = *values[0].as.tensor;
  // In small matrices double costs no more, and it keeps the small singular values accurate.
  if (std::is_same_v<T, float> && input.numel > 0 &&
      std::max(row_count(input), column_count(input)) <= kSmallMatrixSide) {
    return svd_kernel<double>(context, values, count);
  }
  const bool is_full = values[1].as.integer != 0;
  const bool has_vectors = values[2].as.integer != 0;
  const eg_tensor& left = *values[3].as.tensor;
  const eg_tensor& right = *values[5].as.tensor;
  auto* info = elements_of<int32_t>(*values[6].as.tensor);
  const int64_t batch = values[6].as.tensor->numel;
  std::fill_n(info, batch, 0);
  if (input.numel == 0) {
    fill_with_identities<T>(left);
    fill_with_identities<T>(right);
    return EG_OK;
  }
  if (!suits_lapack(input, has_vectors ? 4 : 0) || (has_vectors && !(suits_lapack(left) && suits_lapack(right)))) {
    return too_large_for_lapack(context);
  }
  const auto m = static_cast<int32_t>(row_count(input));
  const auto n = static_cast<int32_t>(column_count(input));
  const int32_t k = std::min(m, n);
  const int64_t u_size = left.numel / batch;
  const int64_t vt_size = right.numel / batch;
  T* a = by_columns<T>(context, input);
  T* s = dense_result<T>(context, *values[4].as.tensor);
  T* u = scratch_for<T>(context, left.numel);
  T* vt = scratch_for<T>(context, right.numel);
  auto* integers = scratch_for<int32_t>(context, int64_t{8} * k);
  if (a == nullptr || s == nullptr || u == nullptr || vt == nullptr || integers == nullptr)
    return out_of_memory(context);
  const char vectors = is_full ? 'A' : 'S';
  const auto gesdd = [&](int64_t i, T* work, int32_t work_size) {
    routine<T>(lapack::sgesdd_, lapack::dgesdd_)(has_vectors ? vectors : 'N', m, n, a + i * m * n, m, s + i * k,
                                                 u + i * u_size, m, vt + i * vt_size, is_full ? n : k, work, work_size,
                                                 integers, info[i], 1);
  };
  T answer = 0;
  gesdd(0, &answer, -1);
  const int32_t work_size = workspace_size(answer);
  T* work = scratch_for<T>(context, work_size);
  if (work == nullptr) return out_of_memory(context);
  for (int64_t i = 0; i < batch; ++i) {
    const T* matrix = a + i * m * n;
    if (are_finite(matrix, matrix + int64_t{m} * n)) {
      gesdd(i, work, work_size);
      continue;
    }
    // As in PyTorch, NaN is a failure and an infinity only spoils the results.
    info[i] = std::any_of(matrix, matrix + int64_t{m} * n, [](T element) { return std::isnan(element); }) ? 1 : 0;
    std::fill_n(s + i * k, k, NAN);
    std::fill_n(u + i * u_size, u_size, NAN);
    std::fill_n(vt + i * vt_size, vt_size, NAN);
  }
  if (has_vectors) {
    store_from_columns(*context, left, u);
    store_from_columns(*context, right, vt);
  }
  return finish_result(*context, *values[4].as.tensor, s);
}

template <class T>
void register_type(Registrar& registrar, uint32_t dtypes) {
  registrar.add("geqrf", "(Tensor) -> Tensor, Tensor", dtypes, geqrf_kernel<T>);
  registrar.add("householder_product", "(Tensor, Tensor) -> Tensor", dtypes, householder_product_kernel<T>);
  registrar.add("_eigh", "(Tensor, bool, bool) -> Tensor, Tensor, Tensor", dtypes, eigh_kernel<T>);
  registrar.add("_svd", "(Tensor, bool, bool) -> Tensor, Tensor, Tensor, Tensor", dtypes, svd_kernel<T>);
}

}  // namespace

void register_orthogonal(Registrar& registrar) {
  register_type<float>(registrar, kSingleDtype);
  register_type<double>(registrar, kDoubleDtypes);
}

}  // namespace eagerly::cpu
