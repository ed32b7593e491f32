// Views that keep, drop or reorder dimensions, or take a part of one.
#include <algorithm>
#include <limits>

#include "checks.h"

namespace eagerly::ops {
namespace {

// Builds a view one dimension at a time.
class ViewBuilder {
 public:
  [[gnu::always_inline]] ViewBuilder(const Tensor& source, int64_t rank)
      : source_(source), view_(begin_alias(source, rank)) {}

  void add(int64_t size, int64_t stride) {
    view_.impl()->mutable_sizes()[filled_] = size;
    view_.impl()->mutable_strides()[filled_++] = stride;
  }
  void keep(int64_t dim) { add(source_.size(dim), source_.stride(dim)); }
  void skip(int64_t dim, int64_t elements) { view_.impl()->offset += elements * source_.stride(dim); }

  [[gnu::always_inline]] Tensor finish() {
    view_.impl()->finish_geometry();
    link_view(view_, source_);
    return std::move(view_);
  }

 private:
  const Tensor& source_;
  Tensor view_;
  int64_t filled_ = 0;
};

[[gnu::always_inline]] inline Tensor range_along(const Tensor& input, int64_t dim, int64_t start, int64_t length,
                                                 int64_t step = 1) {
  ViewBuilder view(input, input.rank());
  for (int64_t i = 0; i < input.rank(); ++i) {
    view.add(i == dim ? length : input.size(i), input.stride(i) * (i == dim ? step : 1));
  }
  view.skip(dim, start);
  return view.finish();
}

[[gnu::always_inline]] inline Tensor index_along(const Tensor& input, int64_t dim, int64_t index) {
  ViewBuilder view(input, input.rank() - 1);
  for (int64_t i = 0; i < input.rank(); ++i) {
    if (i != dim) view.keep(i);
  }
  view.skip(dim, index);
  return view.finish();
}

[[gnu::always_inline]] inline Tensor swapped(const Tensor& input, int64_t first, int64_t second) {
  ViewBuilder view(input, input.rank());
  for (int64_t i = 0; i < input.rank(); ++i) view.keep(i == first ? second : i == second ? first : i);
  return view.finish();
}

void require_permutation(IntList dims, int64_t rank) {
  require(std::ssize(dims) == rank, "permute: {} does not name the {} dimensions of the tensor", dims, rank);
  DimSet("permute", dims, rank);  // NOLINT(bugprone-unused-raii): it raises on a repeat.
}

}  // namespace

Tensor whole_view(const Tensor& input) { return swapped(input, 0, 0); }

Tensor detached_view(const Tensor& input) { return make_alias(input); }

Tensor transposed_view(const Tensor& input, int64_t dim0, int64_t dim1) {
  return swapped(input, wrap_dim("transpose", dim0, input.rank()), wrap_dim("transpose", dim1, input.rank()));
}

Tensor transposed_matrix_view(const Tensor& input) {
  require(input.rank() <= 2, "t: expects a tensor with at most 2 dimensions, got the shape {}", input.shape());
  return swapped(input, 0, input.rank() == 2 ? 1 : 0);
}

Tensor permuted_view(const Tensor& input, IntList dims) {
  require_permutation(dims, input.rank());
  ViewBuilder view(input, input.rank());
  for (const int64_t dim : dims) view.keep(wrap_dim("permute", dim, input.rank()));
  return view.finish();
}

Tensor unpermute_composite(const Tensor& input, IntList dims) {
  require_permutation(dims, input.rank());
  Shape inverse(dims.size());
  for (int64_t i = 0; i < input.rank(); ++i) inverse[wrap_dim("permute", dims[i], input.rank())] = i;
  return permute(input, inverse);
}

Tensor expanded_view(const Tensor& input, IntList size) {
  const int64_t added = std::ssize(size) - input.rank();
  require(added >= 0, "expand: the sizes {} are fewer than the dimensions of the shape {}", size, input.shape());
  Shape shape(size);
  for (int64_t dim = 0; dim < input.rank(); ++dim) {
    if (shape[added + dim] == -1) shape[added + dim] = input.size(dim);
  }
  require_valid_sizes(shape);
  require(broadcasts_to(input.shape(), shape),
          "expand: the shape {} cannot be expanded to {}; only sizes of 1 can change", input.shape(), size);
  Tensor view = make_broadcast(input, shape);
  link_view(view, input);
  return view;
}

Tensor squeezed_view(const Tensor& input, std::optional<IntList> dim) {
  const DimSet named("squeeze", dim.value_or(IntList()), input.rank());
  Shape kept;
  for (int64_t i = 0; i < input.rank(); ++i) {
    if (input.size(i) != 1 || !named.contains(i) || (dim && dim->empty())) kept.push_back(i);
  }
  ViewBuilder view(input, std::ssize(kept));
  for (const int64_t i : kept) view.keep(i);
  return view.finish();
}

Tensor unsqueezed_view(const Tensor& input, int64_t dim) {
  dim = wrap_dim("unsqueeze", dim, input.rank() + 1);
  ViewBuilder view(input, input.rank() + 1);
  for (int64_t i = 0; i < dim; ++i) view.keep(i);
  view.add(1, dim < input.rank() ? input.size(dim) * input.stride(dim) : 1);
  for (int64_t i = dim; i < input.rank(); ++i) view.keep(i);
  return view.finish();
}

Tensor selected_view(const Tensor& input, int64_t dim, int64_t index) {
  dim = wrap_existing_dim("select", dim, input);
  const int64_t size = input.size(dim);
  if (index < -size || index >= size) {
    fail(ErrorKind::kIndex, "index {} is out of bounds for dimension {} with size {}", index, dim, size);
  }
  return index_along(input, dim, index < 0 ? index + size : index);
}

Tensor sliced_view(const Tensor& input, int64_t dim, std::optional<int64_t> start, std::optional<int64_t> end,
                   int64_t step) {
  dim = wrap_existing_dim("slice", dim, input);
  if (step <= 0) fail(ErrorKind::kValue, "slice: step must be greater than zero, got {}", step);
  const int64_t size = input.size(dim);
  const auto bound = [size](int64_t given) { return std::clamp<int64_t>(given < 0 ? given + size : given, 0, size); };
  const int64_t first = bound(start.value_or(0));
  const int64_t span = std::max<int64_t>(bound(end.value_or(size)) - first, 0);
  if (step == 1) return range_along(input, dim, first, span);
  // A step beyond the size selects the same elements, and could overflow the stride.
  step = std::min(step, size + 1);
  return range_along(input, dim, first, (span + step - 1) / step, step);
}

Tensor narrow_composite(const Tensor& input, int64_t dim, int64_t start, int64_t length) {
  require(input.rank() > 0, "narrow: cannot be applied to a 0-dim tensor");
  const int64_t size = input.size(wrap_dim("narrow", dim, input.rank()));
  if (start < -size || start > size) {
    fail(ErrorKind::kIndex, "narrow: start out of range (expected to be in range of [{}, {}], but got {})", -size, size,
         start);
  }
  if (start < 0) start += size;
  require(length >= 0 && length <= size - start, "narrow: the length {} from {} does not fit in the size {}", length,
          start, size);
  return slice(input, dim, start, start + length);
}

std::vector<Tensor> split_views(const Tensor& input, IntList split_sizes, int64_t dim) {
  require(input.rank() > 0, "split: expects at least a 1-dimensional tensor");
  dim = wrap_dim("split", dim, input.rank());
  std::vector<Tensor> parts;
  parts.reserve(split_sizes.size());
  int64_t start = 0;
  for (const int64_t length : split_sizes) {
    if (length < 0 || length > input.size(dim) - start) break;
    parts.push_back(range_along(input, dim, start, length));
    start += length;
  }
  require(parts.size() == split_sizes.size() && start == input.size(dim),
          "split: the sizes {} must be non-negative and sum exactly to {}, the size of dimension {}", split_sizes,
          input.size(dim), dim);
  return parts;
}

std::vector<Tensor> split_composite(const Tensor& tensor, int64_t length, int64_t dim) {
  require(tensor.rank() > 0, "split: expects at least a 1-dimensional tensor");
  const int64_t size = tensor.size(wrap_dim("split", dim, tensor.rank()));
  require(length > 0 || (length == 0 && size == 0), "split: cannot cut a size of {} into parts of {}", size, length);
  if (size == 0) return split_with_sizes(tensor, {0}, dim);
  Shape lengths(size / length, length);
  if (size % length != 0) lengths.push_back(size % length);
  return split_with_sizes(tensor, lengths, dim);
}

std::vector<Tensor> chunk_composite(const Tensor& input, int64_t chunks, int64_t dim) {
  require(input.rank() > 0, "chunk: expects at least a 1-dimensional tensor");
  require(chunks > 0, "chunk: expects `chunks` to be greater than 0, got {}", chunks);
  const int64_t size = input.size(wrap_dim("chunk", dim, input.rank()));
  if (size == 0) {
    require(chunks <= std::numeric_limits<int32_t>::max(), "chunk: cannot make as many as {} chunks", chunks);
    return split_with_sizes(input, Shape(chunks, 0), dim);
  }
  return split(input, (size - 1) / chunks + 1, dim);
}

std::vector<Tensor> unbound_views(const Tensor& input, int64_t dim) {
  dim = wrap_existing_dim("unbind", dim, input);
  std::vector<Tensor> slices;
  slices.reserve(input.size(dim));
  for (int64_t index = 0; index < input.size(dim); ++index) slices.push_back(index_along(input, dim, index));
  return slices;
}

Tensor select_backward_composite(const Tensor& upstream, IntList size, int64_t dim, int64_t index) {
  Tensor whole = new_zeros(upstream, size);
  copy_(select(whole, dim, index), upstream);
  return whole;
}

Tensor slice_backward_composite(const Tensor& upstream, IntList size, int64_t dim, std::optional<int64_t> start,
                                std::optional<int64_t> end, int64_t step) {
  Tensor whole = new_zeros(upstream, size);
  copy_(slice(whole, dim, start, end, step), upstream);
  return whole;
}

}  // namespace eagerly::ops
