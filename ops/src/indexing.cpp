#include "eagerly/ops/families/indexing.h"
#include "checks.h"
#include "eagerly/dispatch/copy.h"

namespace eagerly::ops {
namespace {

// Apart from `free_dim`, `index` must lie within `tensor`.
void require_index_within(const char* op, const Tensor& index, const Tensor& tensor, int64_t free_dim) {
  require(index.dtype() == DType::kInt64, "{}: expected dtype int64 for index, got {}", op, index.dtype());
  const int64_t rank = std::max<int64_t>(tensor.rank(), 1);
  require(std::max<int64_t>(index.rank(), 1) == rank, "{}: the index {} must have as many dimensions as the tensor {}",
          op, index.shape(), tensor.shape());
  for (int64_t dim = 0; dim < rank; ++dim) {
    require(dim == free_dim || size_along(index, dim) <= size_along(tensor, dim),
            "{}: the index {} is larger than the tensor {} in dimension {}", op, index.shape(), tensor.shape(), dim);
  }
}

// The vector `index`, placed along `dim` and repeated over the rest of `shape`.
Tensor spread_along(const Tensor& index, IntList shape, int64_t dim) {
  Shape along(shape.size(), 1);
  Shape whole(shape);
  along[dim] = whole[dim] = index.numel();
  return expand(reshape(index, along), whole);
}

Tensor from_the_start(const Tensor& index, int64_t size) { return where(lt(index, 0), index + size, index); }

}  // namespace

TensorSpec gather_shape(const Tensor& input, int64_t dim, const Tensor& index) {
  require_index_within("gather", index, input, wrap_dim("gather", dim, input.rank()));
  return {Shape(index.shape()), input.dtype()};
}

TensorSpec scatter_add_shape(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src) {
  require_index_within("scatter_add", index, input, wrap_dim("scatter_add", dim, input.rank()));
  require_index_within("scatter_add", index, src, /*free_dim=*/-1);
  require(input.numel() > 0 || index.numel() == 0, "scatter_add: every index is out of bounds for the shape {}",
          input.shape());
  return {Shape(input.shape()), same_dtype("scatter_add", input, src)};
}

Tensor index_select_composite(const Tensor& input, int64_t dim, const Tensor& index) {
  if (index.rank() > 1)
    fail(ErrorKind::kIndex, "index_select: the index must be a vector, got the shape {}", index.shape());
  require(index.dtype() == DType::kInt64 || index.dtype() == DType::kInt32,
          "index_select: expected dtype int32 or int64 for index, got {}", index.dtype());
  dim = wrap_dim("index_select", dim, input.rank());
  const Tensor positions = convert(index, DType::kInt64);
  if (input.rank() == 0) return gather(input, 0, reshape(positions, {}));
  return gather(input, dim, spread_along(positions, input.shape(), dim));
}

TensorSpec take_shape(const Tensor& input, int64_t dim, const Tensor& index) {
  dim = wrap_existing_dim("index", dim, input);
  require(index.dtype() == DType::kInt64, "index: expected dtype int64 for the positions, got {}", index.dtype());
  if (input.size(dim) == 0 && index.numel() > 0)
    fail(ErrorKind::kIndex, "index is out of bounds for dimension {} with size 0", dim);
  TensorSpec spec{Shape(input.shape().first(dim)), input.dtype()};
  spec.shape.append(index.shape());
  spec.shape.append(input.shape().subspan(dim + 1));
  return spec;
}

Tensor take_composite(const Tensor& input, int64_t dim, const Tensor& index) {
  const TensorSpec spec = take_shape(input, dim, index);
  dim = wrap_dim("index", dim, input.rank());
  const int64_t size = input.size(dim);
  for (const int64_t extreme : {item(amin(index)).integer(), item(amax(index)).integer()}) {
    if (extreme < -size || extreme >= size) {
      fail(ErrorKind::kIndex, "index {} is out of bounds for dimension {} with size {}", extreme, dim, size);
    }
  }
  return view(gather(input, dim, spread_along(from_the_start(index, size), input.shape(), dim)), spec.shape);
}

Tensor take_backward_composite(const Tensor& upstream, IntList size, int64_t dim, const Tensor& index) {
  const Tensor zeros = new_zeros(upstream, size);
  dim = wrap_existing_dim("index", dim, zeros);
  const Tensor positions = spread_along(from_the_start(index, size[dim]), size, dim);
  return scatter_add(zeros, dim, positions, reshape(upstream, positions.shape()));
}

Tensor pad_to_composite(const Tensor& input, IntList size) {
  if (input.numel() == 1 && size.size() <= 1 && product(size) == 1) return reshape(input, size);
  if (same_shape(input.shape(), size)) return input;
  Tensor padded = new_zeros(input, size);
  if (input.numel() == 0) return padded;
  Tensor corner = padded;
  for (int64_t dim = 0; dim < padded.rank(); ++dim)
    corner = narrow(corner, dim, 0, dim < input.rank() ? input.size(dim) : 1);
  copy_(corner, input);
  return padded;
}

}  // namespace eagerly::ops
