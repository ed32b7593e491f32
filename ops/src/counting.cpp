// Searching in sorted values, and counting equal ones.
#include "eagerly/ops/families/counting.h"

#include <bit>
#include <cmath>

#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/families/masking.h"
#include "eagerly/ops/families/scan.h"
#include "eagerly/ops/families/scatter.h"
#include "eagerly/ops/families/sort.h"
#include "eagerly/ops/families/strided.h"
#include "ordering.h"

namespace eagerly::ops {
namespace {

// Both as tensors of the dtype that they promote to.
std::array<Tensor, 2> comparable(Operand a, Operand b) {
  const Device device = (a.is_tensor() ? a : b).tensor().device();
  const auto as_tensor = [&](Operand own, Operand other) {
    if (own.is_tensor()) return detach(own.tensor());
    const DType natural = own.scalar().natural_dtype();
    const DType given = other.tensor().dtype();
    return full({}, own.scalar(), can_cast(natural, given) && own.scalar().fits(given) ? given : natural, device);
  };
  const Tensor first = as_tensor(a, b);
  const Tensor second = as_tensor(b, a);
  const DType dtype = promote_types(first.dtype(), second.dtype());
  return {convert(first, dtype), convert(second, dtype)};
}

// Sorting stably by each column, from the last to the first, orders the rows as words are.
Tensor order_of_rows(const Tensor& rows) {
  Tensor order = _argsort(select(rows, 1, -1), 0, false);
  for (int64_t column = rows.size(1) - 2; column >= 0; --column) {
    order = _take(order, 0, _argsort(_take(select(rows, 1, column), 0, order), 0, false));
  }
  return order;
}

}  // namespace

TensorSpec search_shape(const Tensor& rows, const Tensor& sought, bool /*right*/) {
  require(rows.rank() == 2 && sought.rank() == 2 && rows.size(0) == sought.size(0),
          "searchsorted: expects matrices with equally many rows, got {} and {}", rows.shape(), sought.shape());
  same_dtype("searchsorted", rows, sought);
  return {Shape(sought.shape()), DType::kInt64};
}

Tensor search_composite(const Tensor& rows, const Tensor& sought, bool right) {
  const int64_t length = rows.size(1);
  Tensor passed = new_zeros(sought, sought.shape(), DType::kInt64);
  for (auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(length))); step > 0; step /= 2) {
    const Tensor further = clamp_max(passed + step, length);
    const Tensor element = _gather(rows, 1, further - 1);
    passed = where(right ? gt(element, sought) : ge(element, sought), passed, further);
  }
  return passed;
}

Tensor searchsorted_composite(const Tensor& sorted_sequence, Operand input, bool out_int32, bool right,
                              std::optional<std::string_view> side, const Tensor& sorter) {
  require(!side || *side == "right" || (*side == "left" && !right),
          "searchsorted: side must be 'left' or 'right', and agree with `right`; got '{}'", side.value_or(""));
  auto [sequence, sought] = comparable(sorted_sequence, input);
  require(sequence.rank() > 0, "searchsorted: the sorted sequence must have at least one dimension");
  const IntList batch = sorted_sequence.shape().first(sequence.rank() - 1);
  require(batch.empty() || (sought.rank() == sequence.rank() && same_shape(sought.shape().first(batch.size()), batch)),
          "searchsorted: all but the last sizes must match, got {} and {}", sequence.shape(), sought.shape());
  if (sorter.defined()) {
    require(sorter.dtype() == DType::kInt64 && same_shape(sorter.shape(), sequence.shape()),
            "searchsorted: the sorter must be int64 of shape {}, got {} of shape {}", sequence.shape(), sorter.dtype(),
            sorter.shape());
    sequence = _gather(sequence, -1, sorter);
  }
  const int64_t count = product(batch);
  const Tensor places = _search(reshape(sequence, {count, sequence.shape().back()}),
                                reshape(sought, {count, batch.empty() ? sought.numel() : sought.shape().back()}),
                                right || side == "right");
  return convert(view(places, sought.shape()), out_int32 ? DType::kInt32 : DType::kInt64);
}

Tensor bucketize_composite(Operand input, const Tensor& boundaries, bool out_int32, bool right) {
  require_rank("bucketize", boundaries, 1);
  return searchsorted(boundaries, input, out_int32, right);
}

Tensor isin_composite(Operand elements, Operand test_elements, bool /*assume_unique*/, bool invert) {
  if (!elements.is_tensor() && !test_elements.is_tensor())
    fail(ErrorKind::kType, "isin: one argument must be a Tensor");
  const auto [sought, members] = comparable(elements, test_elements);
  if (members.numel() == 0) return full_like(sought, invert, DType::kBool);
  // NaN equals nothing, and would mislead the search.
  const Tensor sorted = sort(flatten(members))[0];
  const Tensor ordered = is_floating(sorted.dtype()) ? where(isnan(sorted), INFINITY, sorted) : sorted;
  const Tensor nearest = _take(sorted, 0, clamp_max(searchsorted(ordered, sought), sorted.numel() - 1));
  return invert ? ne(nearest, sought) : eq(nearest, sought);
}

std::array<Tensor, 3> unique_composite(const Tensor& input, std::optional<int64_t> dim, bool consecutive) {
  const int64_t along = dim ? wrap_existing_dim("unique", *dim, input) : 0;
  const Tensor slices = dim ? input : reshape(input, {input.numel()});
  const int64_t count = slices.size(along);
  const Shape inverse_shape = dim ? Shape{count} : Shape(input.shape());
  if (count == 0) return {slices, new_empty(input, inverse_shape, DType::kInt64), new_empty(input, {0}, DType::kInt64)};
  require(input.numel() > 0, "unique: the slices along dimension {} of the shape {} are empty", along, input.shape());

  const Tensor rows = reshape(movedim(slices, {along}, {0}), {count, -1});
  const Tensor order = consecutive ? arange(count, std::nullopt, input.device()) : order_of_rows(rows);
  const Tensor sorted = _take(rows, 0, order);
  const Tensor changes = any(ne(slice(sorted, 0, 1), slice(sorted, 0, 0, -1)), IntList{1});
  const Tensor is_first = cat({new_ones(changes, {1}), changes});
  const Tensor starts = _flat_nonzero(is_first);
  const Tensor ends = cat({slice(starts, 0, 1), new_full(starts, {1}, count)});
  const Tensor inverse = scatter_(empty_like(order), 0, order, cumsum(is_first, 0) - 1);
  return {_take(slices, along, _take(order, 0, starts)), view(inverse, inverse_shape), ends - starts};
}

Tensor bincount_composite(const Tensor& input, const Tensor& weights, int64_t minlength) {
  require(minlength >= 0, "bincount: minlength must be non-negative, got {}", minlength);
  require(input.rank() == 1 && (input.numel() == 0 || item(amin(input)).integer() >= 0),
          "bincount: expects a vector of non-negative integers");
  require(!weights.defined() || same_shape(weights.shape(), input.shape()),
          "bincount: the weights must have the shape {} of the input", input.shape());
  if (input.numel() == 0) return new_zeros(input, {minlength}, DType::kInt64);
  const int64_t highest = item(amax(input)).integer();
  require(highest < INT64_MAX, "bincount: the number of bins overflows");
  const Tensor addends = !weights.defined() ? expand(new_ones(input, {}, DType::kInt64), input.shape())
                         : weights.dtype() == DType::kFloat32 ? weights
                                                              : convert(weights, DType::kFloat64);
  return _scatter_add(new_zeros(addends, {std::max(highest + 1, minlength)}), 0, convert(input, DType::kInt64),
                      addends);
}

Tensor histc_composite(const Tensor& input, int64_t bins, Scalar min, Scalar max) {
  require(bins > 0, "histc: bins must be positive, got {}", bins);
  double low = min.real();
  double high = max.real();
  if (low == high && input.numel() > 0) {
    low = item(amin(input)).real();
    high = item(amax(input)).real();
  }
  if (low == high) std::tie(low, high) = std::pair(low - 1, high + 1);
  require(std::isfinite(high - low) && low < high, "histc: the range from {} to {} must be finite and rise", low, high);
  const Tensor x = flatten(input);
  const Tensor is_inside = bitwise_and(ge(x, low), le(x, high));
  const Tensor place = convert(where(is_inside, (x - low) * bins / (high - low), 0), DType::kInt64);
  const Tensor counts =
      _scatter_add(new_zeros(place, {bins}), 0, clamp_max(place, bins - 1), convert(is_inside, DType::kInt64));
  return convert(counts, input.dtype());
}

}  // namespace eagerly::ops
