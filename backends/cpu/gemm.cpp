#include "gemm.h"

#include <cblas.h>
#include <dnnl.h>

#include <algorithm>
#include <limits>
#include <optional>

namespace eagerly::cpu {
namespace {

// A matrix as BLAS describes it.
struct Layout {
  bool is_transposed;
  int64_t leading;
};

template <class T>
std::optional<Layout> layout_of(const Matrix<T>& matrix, int64_t rows, int64_t columns) {
  if ((matrix.column_stride == 1 || columns == 1) && (matrix.row_stride >= columns || rows == 1)) {
    return Layout{false, rows == 1 ? columns : matrix.row_stride};
  }
  if ((matrix.row_stride == 1 || rows == 1) && (matrix.column_stride >= rows || columns == 1)) {
    return Layout{true, columns == 1 ? rows : matrix.column_stride};
  }
  return std::nullopt;
}

template <class T, class Gemm>
bool multiply_with(const eg_host& host, const Product<T>& product, Gemm gemm) {
  const std::optional<Layout> left = layout_of(product.left, product.rows, product.depth);
  const std::optional<Layout> right = layout_of(product.right, product.depth, product.columns);
  if (!left || !right) return false;
  // OpenBLAS takes 32-bit sizes, and oneDNN narrows some of its own.
  if (std::max({product.rows, product.columns, product.depth, left->leading, right->leading, product.result_stride}) >
      std::numeric_limits<int32_t>::max()) {
    return false;
  }
  if (product.bias != nullptr) {
    for (int64_t row = 0; row < product.rows; ++row) {
      std::copy_n(product.bias, product.columns, product.result + row * product.result_stride);
    }
  }
  host.thread_count();  // both libraries follow OpenMP's setting
  return gemm(*left, *right, product.bias == nullptr ? T{0} : T{1});
}

template <class T, class Gemm>
bool multiply_by_openblas(const eg_host& host, const Product<T>& p, Gemm gemm) {
  return multiply_with(host, p, [&](Layout left, Layout right, T beta) {
    const auto narrow = [](int64_t value) { return static_cast<int32_t>(value); };
    gemm(CblasRowMajor, left.is_transposed ? CblasTrans : CblasNoTrans, right.is_transposed ? CblasTrans : CblasNoTrans,
         narrow(p.rows), narrow(p.columns), narrow(p.depth), 1, p.left.data, narrow(left.leading), p.right.data,
         narrow(right.leading), beta, p.result, narrow(p.result_stride));
    return true;
  });
}

}  // namespace

bool multiply_by_library(const eg_host& host, const Product<float>& product) {
#ifdef __x86_64__
  return multiply_with(host, product, [&](Layout left, Layout right, float beta) {
    return dnnl_sgemm(left.is_transposed ? 'T' : 'N', right.is_transposed ? 'T' : 'N', product.rows, product.columns,
                      product.depth, 1, product.left.data, left.leading, product.right.data, right.leading, beta,
                      product.result, product.result_stride) == dnnl_success;
  });
#else
  // Elsewhere, oneDNN's sgemm is a reference loop.
  return multiply_by_openblas(host, product, cblas_sgemm);
#endif
}

bool multiply_by_library(const eg_host& host, const Product<double>& product) {
  return multiply_by_openblas(host, product, cblas_dgemm);
}

}  // namespace eagerly::cpu
