// The LAPACK routines that the kernels call, and batches of matrices as those routines want them.
//
// OpenBLAS answers a bad argument by printing a message, so none may reach it: a kernel passes no empty matrix, checks
// `suits_lapack`, and keeps elements that are not finite from the routines that iterate.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "eagerly/backend.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace lapack {

// Fortran takes every argument by address, and the length of each string after the last argument.
using Int = const int32_t&;
using Letter = const char&;

template <class T>
using Getrf = void(Int m, Int n, T* a, Int lda, int32_t* pivots, int32_t& info);
template <class T>
using Potrf = void(Letter uplo, Int n, T* a, Int lda, int32_t& info, size_t);
template <class T>
using Sytrf = void(Letter uplo, Int n, T* a, Int lda, int32_t* pivots, T* work, Int lwork, int32_t& info, size_t);
template <class T>
using Sytrs = void(Letter uplo, Int n, Int nrhs, const T* a, Int lda, const int32_t* pivots, T* b, Int ldb,
                   int32_t& info, size_t);
template <class T>
using Geqrf = void(Int m, Int n, T* a, Int lda, T* tau, T* work, Int lwork, int32_t& info);
template <class T>
using Orgqr = void(Int m, Int n, Int k, T* a, Int lda, const T* tau, T* work, Int lwork, int32_t& info);
template <class T>
using Syevd = void(Letter jobz, Letter uplo, Int n, T* a, Int lda, T* w, T* work, Int lwork, int32_t* iwork, Int liwork,
                   int32_t& info, size_t, size_t);
template <class T>
using Gesdd = void(Letter jobz, Int m, Int n, T* a, Int lda, T* s, T* u, Int ldu, T* vt, Int ldvt, T* work, Int lwork,
                   int32_t* iwork, int32_t& info, size_t);

// NOLINTBEGIN(readability-identifier-naming): the library's names
extern "C" {
Getrf<float> sgetrf_;
Getrf<double> dgetrf_;
Potrf<float> spotrf_;
Potrf<double> dpotrf_;
Sytrf<float> ssytrf_;
Sytrf<double> dsytrf_;
Sytrs<float> ssytrs_;
Sytrs<double> dsytrs_;
Geqrf<float> sgeqrf_;
Geqrf<double> dgeqrf_;
Orgqr<float> sorgqr_;
Orgqr<double> dorgqr_;
Syevd<float> ssyevd_;
Syevd<double> dsyevd_;
Gesdd<float> sgesdd_;
Gesdd<double> dgesdd_;
}
// NOLINTEND(readability-identifier-naming)

template <class T, class ForFloat, class ForDouble>
constexpr auto routine(ForFloat* for_float, ForDouble* for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

}  // namespace lapack

constexpr uint32_t kSingleDtype = 1U << EG_FLOAT32;

// Up to this side, a plain loop takes less time than getting into and out of the library.
constexpr int64_t kSmallMatrixSide = 12;

inline int64_t row_count(const eg_tensor& matrices) { return matrices.sizes[matrices.rank - 2]; }
inline int64_t column_count(const eg_tensor& matrices) { return matrices.sizes[matrices.rank - 1]; }

// Whether LAPACK's 32-bit arithmetic can count one matrix, a workspace of `squares` times the square of its shorter
// side, and the panels of the blocked algorithms.
bool suits_lapack(const eg_tensor& matrices, int64_t squares = 0);
eg_status too_large_for_lapack(eg_context* context);

// getrf's pivots count rows from one.
eg_status check_pivots(eg_context* context, const int32_t* pivots, int64_t count, int64_t rows);

// A workspace query gives the size as a float, which may have been rounded down.
int32_t workspace_size(double answer);

template <class T>
T* scratch_for(eg_context* context, int64_t count) {
  return static_cast<T*>(scratch_elements(context, count, dtype_of<T>()));
}

template <class T>
bool are_finite(const T* first, const T* last) {
  return std::all_of(first, last, [](T element) { return std::isfinite(element); });
}

// Of a matrix that is stored by columns.
template <class T>
bool is_finite_triangle(const T* column, int64_t n, bool is_upper) {
  for (int64_t j = 0; j < n; ++j, column += n) {
    if (!are_finite(column + (is_upper ? 0 : j), column + (is_upper ? j + 1 : n))) return false;
  }
  return true;
}

// A copy of a batch of matrices, each stored by columns, or null if memory is exhausted. It also lets OpenBLAS use the
// host's number of threads.
void* copy_by_columns(eg_context* context, const eg_tensor& matrices, eg_dtype dtype);
void store_from_columns(const eg_context& context, const eg_tensor& result, void* columns, eg_dtype dtype);

template <class T>
T* by_columns(eg_context* context, const eg_tensor& matrices) {
  return static_cast<T*>(copy_by_columns(context, matrices, dtype_of<T>()));
}

template <class T>
void store_from_columns(const eg_context& context, const eg_tensor& result, T* columns) {
  store_from_columns(context, result, columns, dtype_of<T>());
}

}  // namespace eagerly::cpu
