// Views that are other views with the arguments worked out.
#include "checks.h"
#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/families/strided.h"

namespace eagerly::ops {

Tensor movedim_composite(const Tensor& input, IntList source, IntList destination) {
  require(source.size() == destination.size(), "movedim: the source {} and the destination {} must be equally long",
          source, destination);
  if (source.empty()) return alias(input);
  const DimSet moved("movedim", source, input.rank());
  const DimSet taken("movedim", destination, input.rank());
  if (input.rank() == 0) return alias(input);
  Shape order(input.rank());
  for (size_t i = 0; i < source.size(); ++i) order[wrap_dim("movedim", destination[i], input.rank())] = source[i];
  for (int64_t place = 0, dim = 0; place < input.rank(); ++place) {
    if (taken.contains(place)) continue;
    while (moved.contains(dim)) ++dim;
    order[place] = dim++;
  }
  return permute(input, order);
}

Tensor adjoint_composite(const Tensor& input) {
  require(input.rank() != 1, "adjoint: expects a matrix or a batch of them, got the shape {}", input.shape());
  return input.rank() == 0 ? alias(input) : transpose(input, -2, -1);
}

Tensor unflatten_composite(const Tensor& input, int64_t dim, IntList sizes) {
  dim = wrap_existing_dim("unflatten", dim, input);
  require(!sizes.empty(), "unflatten: sizes must be non-empty");
  // A stand-in with this dimension alone infers a -1 even if another dimension is empty.
  const Tensor parts = view(expand(new_empty(input, {}), {input.size(dim)}), sizes);
  Shape shape(input.shape().first(dim));
  shape.append(parts.shape());
  shape.append(input.shape().subspan(dim + 1));
  return view(input, shape);
}

std::vector<Tensor> tensor_split_composite(const Tensor& input, int64_t sections, int64_t dim) {
  require(input.rank() > 0, "tensor_split: expects at least a 1-dimensional tensor");
  require(sections > 0 && sections <= INT32_MAX, "tensor_split: cannot cut into {} sections", sections);
  const int64_t size = input.size(wrap_dim("tensor_split", dim, input.rank()));
  Shape lengths(sections, size / sections);
  for (int64_t i = 0; i < size % sections; ++i) ++lengths[i];
  return split_with_sizes(input, lengths, dim);
}

std::vector<Tensor> tensor_split_indices_composite(const Tensor& input, IntList indices, int64_t dim) {
  require(input.rank() > 0, "tensor_split: expects at least a 1-dimensional tensor");
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t end : indices) parts.push_back(slice(input, dim, std::exchange(start, end), end));
  parts.push_back(slice(input, dim, start));
  return parts;
}

std::vector<Tensor> tensor_split_at_composite(const Tensor& input, const Tensor& cuts, int64_t dim) {
  require(cuts.dtype() == DType::kInt64 && cuts.rank() <= 1,
          "tensor_split: expects an int64 number or vector, got {} of shape {}", cuts.dtype(), cuts.shape());
  if (cuts.rank() == 0) return tensor_split(input, item(cuts).integer(), dim);
  const HostElements elements(contiguous(cuts));
  Shape indices;
  for (int64_t i = 0; i < cuts.numel(); ++i) indices.push_back(elements[i].integer());
  return tensor_split_indices(input, indices, dim);
}

}  // namespace eagerly::ops
