// Norms of matrices, and condition numbers.
#include "eagerly/ops/families/matrix_norm.h"

#include <cmath>

#include "eagerly/ops/families/norm.h"
#include "eagerly/ops/families/solve.h"
#include "eagerly/ops/families/spectral.h"
#include "matrices.h"

namespace eagerly::ops {
namespace {

bool is_matrix_order(double order) { return std::abs(order) == 1 || std::abs(order) == 2 || std::isinf(order); }

// The input in the requested dtype, with its matrices in the last two dimensions.
Tensor matrices_for_norm(const Tensor& input, IntList dim, std::optional<DType> dtype) {
  require_matrices("matrix_norm", input);
  require(dim.size() == 2, "matrix_norm: dim must name two dimensions, got {}", dim);
  require(wrap_dim("matrix_norm", dim[0], input.rank()) != wrap_dim("matrix_norm", dim[1], input.rank()),
          "matrix_norm: dims must be different, got {}", dim);
  const DType wanted = dtype.value_or(input.dtype());
  require(promote_types(input.dtype(), wanted) == wanted,
          "matrix_norm: dtype must be a floating point type that holds {} without narrowing, got {}", input.dtype(),
          wanted);
  return movedim(convert(input, wanted), dim, {-2, -1});
}

Tensor with_norm_dims(const Tensor& norms, IntList dim, bool keepdim) {
  return keepdim ? movedim(unsqueeze(unsqueeze(norms, -1), -1), {-2, -1}, dim) : norms;
}

// `norm_of` gets finite matrices alone; the others have an infinite condition number.
template <typename Norm>
Tensor norm_times_inverse_norm(const Tensor& input, const Norm& norm_of) {
  require_square("cond", input);
  const Tensor inverse = inv_ex(input)[0];
  const Tensor is_regular = all(logical_and(isfinite(inverse), isfinite(input)), IntList{-2, -1});
  const auto regular_norm = [&](const Tensor& matrices) { return norm_of(where(per_matrix(is_regular), matrices, 0)); };
  return where(is_regular, regular_norm(input) * regular_norm(inverse), std::numeric_limits<double>::infinity());
}

}  // namespace

Tensor matrix_norm_named_composite(const Tensor& input, std::string_view ord, IntList dim, bool keepdim,
                                   std::optional<DType> dtype) {
  require(ord == "fro" || ord == "nuc", "matrix_norm: the order '{}' is not supported; use 'fro' or 'nuc'", ord);
  const Tensor matrices = matrices_for_norm(input, dim, dtype);
  return with_norm_dims(ord == "fro" ? vector_norm(matrices, 2, {-2, -1}) : sum(svdvals(matrices), {-1}), dim, keepdim);
}

Tensor matrix_norm_composite(const Tensor& input, Scalar ord, IntList dim, bool keepdim, std::optional<DType> dtype) {
  const double order = ord.real();
  require(is_matrix_order(order), "matrix_norm: the order {} is not supported; use 1, 2, inf or their negatives", ord);
  const Tensor matrices = matrices_for_norm(input, dim, dtype);
  const Tensor candidates =
      std::abs(order) == 2 ? svdvals(matrices) : sum(abs(widened(matrices)), {std::isinf(order) ? -1 : -2});
  // No candidate is negative, so the largest of none is zero.
  const Tensor norms = order < 0                        ? amin(candidates, {-1})
                       : candidates.shape().back() == 0 ? sum(candidates, {-1})
                                                        : amax(candidates, {-1});
  return with_norm_dims(convert(norms, matrices.dtype()), dim, keepdim);
}

Tensor linalg_norm_composite(const Tensor& input, std::optional<Scalar> ord, std::optional<IntList> dim, bool keepdim,
                             std::optional<DType> dtype) {
  const int64_t count = dim ? std::ssize(*dim) : input.rank();
  require(count == 1 || count == 2 || (!dim && !ord),
          "linalg.norm: with ord or dim, the norm must be over 1 or 2 dimensions, got {}", count);
  if (ord && count == 2) return matrix_norm(input, *ord, dim.value_or(IntList{0, 1}), keepdim, dtype);
  return vector_norm(input, ord.value_or(2), dim.value_or(IntList()), keepdim, dtype);
}

Tensor linalg_norm_named_composite(const Tensor& input, std::string_view ord, std::optional<IntList> dim, bool keepdim,
                                   std::optional<DType> dtype) {
  require(dim || input.rank() == 2, "linalg.norm: without dim, the order '{}' needs a matrix, got the shape {}", ord,
          input.shape());
  return matrix_norm_named(input, ord, dim.value_or(IntList{0, 1}), keepdim, dtype);
}

Tensor norm_named_composite(const Tensor& input, std::string_view p, IntList dim, bool keepdim,
                            std::optional<DType> dtype) {
  if (p == "fro" && dim.size() <= 2) return vector_norm(input, 2, dim, keepdim, dtype);
  return linalg_norm_named(input, p, dim.empty() ? std::nullopt : std::optional(dim), keepdim, dtype);
}

Tensor cond_composite(const Tensor& input, std::optional<Scalar> p) {
  const double order = p.value_or(2).real();
  if (!is_matrix_order(order)) fail(ErrorKind::kValue, "cond: invalid norm type {}", order);
  require_matrices("cond", input);
  if (shorter_side(input) == 0) return sum(input, {-2, -1});
  if (std::abs(order) != 2) {
    return norm_times_inverse_norm(input, [order](const Tensor& matrices) { return matrix_norm(matrices, order); });
  }
  const Tensor values = svdvals(input);
  return select(values, -1, order > 0 ? 0 : -1) / select(values, -1, order > 0 ? -1 : 0);
}

Tensor cond_named_composite(const Tensor& input, std::string_view p) {
  if (p != "fro" && p != "nuc") fail(ErrorKind::kValue, "cond: invalid norm type '{}'", p);
  return norm_times_inverse_norm(input, [p](const Tensor& matrices) { return matrix_norm_named(matrices, p); });
}

}  // namespace eagerly::ops
