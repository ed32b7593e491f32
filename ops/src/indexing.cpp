#include "eagerly/ops/families/indexing.h"

#include "eagerly/ops/families/advanced_indexing.h"
#include "index_checks.h"

namespace eagerly::ops {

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

Tensor gather_composite(const Tensor& input, int64_t dim, const Tensor& index, bool sparse_grad) {
  if (sparse_grad) fail(ErrorKind::kNotImplemented, "gather: sparse gradients are not supported");
  return _gather(input, dim, as_positions("gather", index));
}

Tensor scatter_add_composite(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src) {
  return _scatter_add(input, dim, as_positions("scatter_add", index), src);
}

Tensor index_select_composite(const Tensor& input, int64_t dim, const Tensor& index) {
  if (index.rank() > 1)
    fail(ErrorKind::kIndex, "index_select: the index must be a vector, got the shape {}", index.shape());
  const Tensor positions = as_positions("index_select", index);
  if (input.rank() == 0) return _gather(input, dim, reshape(positions, {}));
  return _take(input, dim, index.rank() == 0 ? view(positions, {1}) : positions, /*wraps=*/false);
}

TensorSpec take_shape(const Tensor& input, int64_t dim, const Tensor& index, bool wraps) {
  return index_shape(input, dim, {&index, 1}, wraps);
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
