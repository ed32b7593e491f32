#include "checks.h"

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
  Shape along(input.rank(), 1);
  Shape shape(input.shape());
  along[dim] = shape[dim] = index.numel();
  return gather(input, dim, expand(reshape(positions, along), shape));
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
