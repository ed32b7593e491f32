// Sorting, and picking elements by their rank.
#include "eagerly/ops/families/sort.h"

#include <cmath>

#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/families/scan.h"
#include "eagerly/ops/families/strided.h"
#include "ordering.h"

namespace eagerly::ops {
namespace {

int64_t nonempty_size(const char* op, const Tensor& input, int64_t dim) {
  const int64_t size = size_along(input, wrap_dim(op, dim, input.rank()));
  if (size == 0)
    fail(ErrorKind::kIndex, "{}: expected dimension {} of {} to have non-zero size", op, dim, input.shape());
  return size;
}

Tensor count_of_numbers(const Tensor& input, int64_t dim) { return sum(logical_not(isnan(input)), {dim}, true); }

std::array<Tensor, 2> middle_along(const char* op, const Tensor& input, int64_t dim, bool keepdim, bool skips_nan) {
  const int64_t size = nonempty_size(op, input, dim);
  // NaN sorts last, so the count of the others is the rank of the first.
  const Tensor count = count_of_numbers(input, dim);
  const Tensor rank =
      skips_nan ? floor_divide(clamp_min(count - 1, 0), 2) : where(lt(count, size), count, (size - 1) / 2);
  return picked_along(input, dim, _gather(_argsort(input, dim, false), dim, rank), keepdim);
}

Tensor middle_of_all(const char* op, const Tensor& input, bool skips_nan) {
  if (input.numel() == 0 && is_floating(input.dtype())) return new_full(input, {}, NAN);
  return middle_along(op, flatten(input), 0, /*keepdim=*/false, skips_nan)[0];
}

// As float64.
Tensor checked_fractions(const Tensor& input, Operand q) {
  Tensor fractions = q.is_tensor() ? convert(q.tensor(), DType::kFloat64, input.device())
                                   : full({}, q.scalar(), DType::kFloat64, input.device());
  require(fractions.rank() <= 1, "quantile: q must be a number or a vector, got the shape {}", fractions.shape());
  require(item(all(bitwise_and(ge(fractions, 0), le(fractions, 1)))).integer() != 0,
          "quantile: q must be in the range [0, 1]");
  return fractions;
}

// Halves go to the even neighbour.
Tensor nearest_whole(const Tensor& rank) {
  const Tensor rounded_up = floor(rank + 0.5);
  return where(eq(rounded_up - rank, 0.5), floor(rounded_up / 2) * 2, rounded_up);
}

Tensor value_at_fraction(const Tensor& input, Operand q, std::optional<int64_t> dim, bool keepdim,
                         std::string_view method, bool skips_nan) {
  require(input.numel() > 0, "quantile: the input must be non-empty");
  const bool blends = method == "linear" || method == "midpoint";
  require(blends || method == "lower" || method == "higher" || method == "nearest",
          "quantile: interpolation must be linear, lower, higher, midpoint or nearest, got '{}'", method);
  const Tensor fractions = checked_fractions(input, q);
  Shape shape(fractions.shape());
  shape.append(prod_shape(input, dim, keepdim, std::nullopt).shape);

  const Tensor sorted = sort(dim && input.rank() > 0 ? movedim(input, {*dim}, {-1}) : reshape(input, {-1}))[0];
  const int64_t size = sorted.shape().back();
  const Tensor count = convert(count_of_numbers(sorted, -1), DType::kFloat64);
  const Tensor rank = skips_nan ? clamp_min(count - 1, 0) * flatten(fractions)
                                : where(lt(count, size), size - 1, (count - 1) * flatten(fractions));
  const auto at = [&](const Tensor& whole) { return _gather(sorted, -1, convert(whole, DType::kInt64)); };
  Tensor values = at(method == "higher" ? ceil(rank) : method == "nearest" ? nearest_whole(rank) : floor(rank));
  if (blends) {
    const Tensor weight = method == "linear" ? convert(rank - floor(rank), input.dtype()) : new_full(input, {}, 0.5);
    values = lerp(values, at(ceil(rank)), weight);
  }
  return reshape(movedim(values, {-1}, {0}), shape);
}

}  // namespace

TensorSpec argsort_shape(const Tensor& input, int64_t dim, bool /*descending*/) {
  wrap_dim("sort", dim, input.rank());
  return {Shape(input.shape()), DType::kInt64};
}

TensorSpec top_indices_shape(const Tensor& input, int64_t dim, int64_t k, bool /*largest*/) {
  dim = wrap_dim("topk", dim, input.rank());
  require(k >= 0 && k <= size_along(input, dim), "topk: selected index k out of range; got {} for the size {}", k,
          size_along(input, dim));
  TensorSpec spec{Shape(input.shape()), DType::kInt64};
  if (input.rank() > 0) spec.shape[dim] = k;
  return spec;
}

Tensor top_indices_composite(const Tensor& input, int64_t dim, int64_t k, bool largest) {
  const Tensor order = _argsort(input, dim, largest);
  return input.rank() == 0 ? order : slice(order, dim, 0, k);
}

std::array<Tensor, 2> sort_composite(const Tensor& input, int64_t dim, bool descending,
                                     std::optional<bool> /*stable*/) {
  return picked_along(input, dim, _argsort(input, dim, descending), /*keepdim=*/true);
}

std::array<Tensor, 2> topk_composite(const Tensor& input, int64_t k, int64_t dim, bool largest, bool /*sorted*/) {
  return picked_along(input, dim, _top_indices(input, dim, k, largest), /*keepdim=*/true);
}

std::array<Tensor, 2> kthvalue_composite(const Tensor& input, int64_t k, int64_t dim, bool keepdim) {
  const int64_t size = nonempty_size("kthvalue", input, dim);
  require(k >= 1 && k <= size, "kthvalue: selected number k out of range; got {} for the size {}", k, size);
  const Tensor smallest = _top_indices(input, dim, k, /*largest=*/false);
  return picked_along(input, dim, input.rank() == 0 ? smallest : clone(slice(smallest, dim, -1)), keepdim);
}

Tensor median_composite(const Tensor& input) { return middle_of_all("median", input, /*skips_nan=*/false); }

Tensor nanmedian_composite(const Tensor& input) { return middle_of_all("nanmedian", input, /*skips_nan=*/true); }

std::array<Tensor, 2> median_dim_composite(const Tensor& input, int64_t dim, bool keepdim) {
  return middle_along("median", input, dim, keepdim, /*skips_nan=*/false);
}

std::array<Tensor, 2> nanmedian_dim_composite(const Tensor& input, int64_t dim, bool keepdim) {
  return middle_along("nanmedian", input, dim, keepdim, /*skips_nan=*/true);
}

std::array<Tensor, 2> mode_composite(const Tensor& input, int64_t dim, bool keepdim) {
  nonempty_size("mode", input, dim);
  const auto [sorted, order] = sort(detach(input), dim);
  const Tensor places = places_along(input, dim);
  const Tensor starts_run = ne(sorted, _gather(sorted, dim, clamp_min(places - 1, 0)));
  const Tensor run_so_far = places - cummax(where(starts_run, places, 0), dim)[0];
  return picked_along(input, dim, _gather(order, dim, argmax(run_so_far, dim, /*keepdim=*/true)), keepdim);
}

Tensor quantile_composite(const Tensor& input, Operand q, std::optional<int64_t> dim, bool keepdim,
                          std::string_view interpolation) {
  return value_at_fraction(input, q, dim, keepdim, interpolation, /*skips_nan=*/false);
}

Tensor nanquantile_composite(const Tensor& input, Operand q, std::optional<int64_t> dim, bool keepdim,
                             std::string_view interpolation) {
  return value_at_fraction(input, q, dim, keepdim, interpolation, /*skips_nan=*/true);
}

}  // namespace eagerly::ops
