// Writing single elements by position.
#include "eagerly/ops/families/scatter.h"

#include "dtype_limits.h"
#include "eagerly/ops/families/sort.h"
#include "index_checks.h"
#include "ordering.h"

namespace eagerly::ops {
namespace {

// The part of `src` that has the shape of `index`, flattened.
Tensor covered_part(Tensor src, const Tensor& index) {
  for (int64_t dim = 0; dim < src.rank(); ++dim) src = narrow(src, dim, 0, size_along(index, dim));
  return reshape(src, {-1});
}

Tensor combined(std::string_view reduce, const Tensor& earlier, const Tensor& later) {
  if (reduce == "replace") return later;
  return reduce == "prod" ? earlier * later : reduce == "amax" ? maximum(earlier, later) : minimum(earlier, later);
}

Scalar identity_of(std::string_view reduce, DType dtype) {
  if (reduce == "amax" || reduce == "amin") return limit_of(dtype, /*highest=*/reduce == "amin");
  return reduce == "prod" ? 1 : 0;
}

}  // namespace

TensorSpec scatter_in_place_shape(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                                  bool /*accumulate*/) {
  return scatter_add_shape(input, dim, index, src);
}

Tensor scatter_in_place_composite(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                                  bool accumulate) {
  return copy_(input,
               accumulate ? _scatter_add(input, dim, index, src) : _scatter_reduce(input, dim, index, src, "replace"));
}

Tensor unscattered_composite(const Tensor& upstream, int64_t dim, const Tensor& index, bool accumulate) {
  return accumulate ? upstream : scatter_value(upstream, dim, index, 0);
}

TensorSpec scatter_combine_shape(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                                 std::string_view reduce) {
  require(reduce == "replace" || reduce == "prod" || reduce == "amax" || reduce == "amin",
          "scatter_reduce: reduce must be 'sum', 'prod', 'mean', 'amax' or 'amin', got '{}'", reduce);
  return scatter_add_shape(input, dim, index, src);
}

// Sorts the elements by where they go, and combines each run by a scan. The run's last element then has its total.
Tensor scatter_combine_composite(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                                 std::string_view reduce) {
  const int64_t count = index.numel();
  if (count == 0) return input;
  const Tensor addresses = view(arange(input.numel(), std::nullopt, input.device()), input.shape());
  const auto [places, order] = sort(reshape(_gather(addresses, dim, index), {-1}));
  Tensor totals = _gather(covered_part(src, index), 0, order);
  for (int64_t reach = 1; reach < count && reduce != "replace"; reach *= 2) {
    const Tensor later = slice(totals, 0, reach);
    const Tensor in_one_run = eq(slice(places, 0, 0, -reach), slice(places, 0, reach));
    const Tensor merged = where(in_one_run, combined(reduce, slice(totals, 0, 0, -reach), later), later);
    totals = cat({slice(totals, 0, 0, reach), merged});
  }
  const Tensor ends_run = ne(places, cat({slice(places, 0, 1), new_full(places, {1}, -1)}));
  const Tensor numbers = where(ends_run, places_along(places, 0) + 1, 0);
  const Tensor last = _scatter_add(new_zeros(places, {input.numel()}), 0, places, numbers) - 1;
  const Tensor own = reshape(input, {-1});
  return view(where(lt(last, 0), own, combined(reduce, own, _gather(totals, 0, clamp_min(last, 0)))), input.shape());
}

std::array<Tensor, 2> scatter_extremum_backward_composite(const Tensor& upstream, const Tensor& input, int64_t dim,
                                                          const Tensor& index, const Tensor& src,
                                                          const Tensor& output) {
  if (index.numel() == 0) return {upstream, zeros_like(src)};
  const auto wins = [](const Tensor& entrant, const Tensor& best) {
    return bitwise_or(eq(entrant, best), isnan(entrant));
  };
  const Tensor input_wins = wins(input, output);
  const Tensor src_wins = wins(view(covered_part(src, index), index.shape()), _gather(output, dim, index));
  const Tensor share =
      upstream / _scatter_add(convert(input_wins, DType::kInt64), dim, index, convert(src_wins, DType::kInt64));
  return {where(input_wins, share, 0), _pad_to(where(src_wins, _gather(share, dim, index), 0), src.shape())};
}

Tensor scatter_composite(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                         std::optional<std::string_view> reduce) {
  const Tensor positions = as_positions("scatter", index);
  if (reduce == "multiply") return copy_(input, _scatter_reduce(clone(input), dim, positions, src, "prod"));
  require(!reduce || *reduce == "add", "scatter: reduce must be 'add' or 'multiply', got '{}'", reduce.value_or(""));
  return _scatter_(input, dim, positions, src, /*accumulate=*/reduce.has_value());
}

Tensor scatter_reduce_composite(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                                std::string_view reduce, bool include_self) {
  const Tensor positions = as_positions("scatter_reduce", index);
  const Tensor start = include_self ? input : scatter_value(input, dim, positions, identity_of(reduce, input.dtype()));
  if (reduce == "prod") return _scatter_reduce(start, dim, positions, src, reduce);
  require(reduce != "replace", "scatter_reduce: 'replace' is no reduction; use scatter()");
  if (reduce != "sum" && reduce != "mean") return _scatter_extremum(start, dim, positions, src, reduce);
  Tensor total = _scatter_add(start, dim, positions, src);
  if (reduce == "sum") return total;
  const Tensor ones = expand(new_ones(positions, {}), positions.shape());
  const Tensor count =
      clamp_min(_scatter_add(new_full(positions, input.shape(), include_self), dim, positions, ones), 1);
  return is_floating(input.dtype()) ? total / count : convert(floor_divide(total, count), input.dtype());
}

Tensor index_reduce_composite(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                              std::string_view reduce, bool include_self) {
  require_slices("index_reduce", input, dim, index, source);
  require(reduce != "sum", "index_reduce: reduce must be 'prod', 'mean', 'amax' or 'amin'; use index_add() for a sum");
  const Tensor spread =
      source.rank() == 0 ? index : spread_along(index, source.shape(), wrap_dim("", dim, source.rank()));
  return scatter_reduce(input, dim, spread, source, reduce, include_self);
}

}  // namespace eagerly::ops
