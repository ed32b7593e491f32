#include "eagerly/ops/picks.h"

#include "checks.h"
#include "eagerly/ops/families/advanced_indexing.h"
#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/masking.h"

namespace eagerly::ops {
namespace {

// A call of `_index`.
struct Indexing {
  Tensor view;
  int64_t dim;
  SmallVector<Tensor, 4> indices;
};

// On the tensor's device, as bool or int64.
Tensor checked_index(const Tensor& tensor, const Pick& pick) {
  const Tensor& index = pick.index;
  const int64_t covered = is_mask(index) ? index.rank() : 1;
  if (covered == 0 || pick.dim + covered > tensor.rank()) {
    fail(ErrorKind::kIndex, "too many indices for tensor of dimension {}", tensor.rank());
  }
  if (is_floating(index.dtype())) {
    fail(ErrorKind::kIndex, "tensors used as indices must be integers or bools, got {}", index.dtype());
  }
  if (is_mask(index) && !same_shape(index.shape(), tensor.shape().subspan(pick.dim, covered))) {
    fail(ErrorKind::kIndex, "The shape of the mask {} does not match the shape of the indexed tensor {} at index {}",
         index.shape(), tensor.shape(), pick.dim);
  }
  return convert(index, is_mask(index) ? DType::kBool : DType::kInt64, tensor.device());
}

void broadcast_together(std::span<Tensor> indices) {
  Shape shape;
  for (const Tensor& index : indices) {
    const size_t shared = std::min(shape.size(), index.shape().size());
    for (size_t back = 1; back <= shared; ++back) {
      const int64_t size = index.size(index.rank() - static_cast<int64_t>(back));
      const int64_t so_far = shape[shape.size() - back];
      if (size == so_far || size == 1 || so_far == 1) continue;
      fail(ErrorKind::kIndex, "shape mismatch: indexing tensors could not be broadcast together with shapes {}, {}",
           shape, index.shape());
    }
    broadcast_with("index", shape, index.shape());
  }
  for (Tensor& index : indices) {
    if (!same_shape(index.shape(), shape)) index = expand(index, shape);
  }
}

// As in NumPy, indexed dimensions that are not adjacent move to the front.
Indexing plan_indexing(const Tensor& tensor, std::span<const Pick> picks) {
  Indexing indexing{tensor, picks[0].dim, {}};
  Shape dims;
  for (const Pick& pick : picks) {
    const size_t first = indexing.indices.size();
    Tensor index = checked_index(tensor, pick);
    if (is_mask(index)) {
      indexing.indices.append(nonzero_coordinates(index));
    } else {
      indexing.indices.push_back(std::move(index));
    }
    for (size_t i = first; i < indexing.indices.size(); ++i) dims.push_back(pick.dim + static_cast<int64_t>(i - first));
  }
  broadcast_together(indexing.indices);
  if (dims.back() - dims[0] + 1 == std::ssize(dims)) return indexing;
  const DimSet indexed("index", dims, tensor.rank());
  for (int64_t dim = 0; dim < tensor.rank(); ++dim) {
    if (!indexed.contains(dim)) dims.push_back(dim);
  }
  return {permute(tensor, dims), 0, std::move(indexing.indices)};
}

}  // namespace

Tensor read_picks(const Tensor& tensor, std::span<const Pick> picks) {
  if (picks.size() > 1) {
    const Indexing indexing = plan_indexing(tensor, picks);
    return _index(indexing.view, indexing.dim, indexing.indices);
  }
  const int64_t dim = picks[0].dim;
  const Tensor index = checked_index(tensor, picks[0]);
  if (!is_mask(index)) return _take(tensor, dim, index);
  return _take(flatten(tensor, dim, dim + index.rank() - 1), dim, _flat_nonzero(index));
}

void write_picks(const Tensor& tensor, std::span<const Pick> picks, const Tensor& values, bool accumulate) {
  require(values.dtype() == tensor.dtype(), "index_put_: the values must have the tensor's dtype {}, got {}",
          tensor.dtype(), values.dtype());
  Tensor source = convert(values, values.dtype(), values.rank() == 0 ? tensor.device() : values.device());
  if (picks.size() == 1 && is_mask(picks[0].index) && source.rank() == 0 && !accumulate) {
    // One value under a mask needs no positions.
    Tensor mask = checked_index(tensor, picks[0]);
    while (picks[0].dim + mask.rank() < tensor.rank()) mask = unsqueeze(mask, -1);
    copy_(tensor, where(mask, source, tensor));
    return;
  }
  const Indexing indexing = plan_indexing(tensor, picks);
  const Shape shape = index_shape(indexing.view, indexing.dim, indexing.indices, /*wraps=*/true).shape;
  while (source.rank() > std::ssize(shape) && source.size(0) == 1) source = select(source, 0, 0);
  require(broadcasts_to(source.shape(), shape),
          "shape mismatch: value tensor of shape {} cannot be broadcast to indexing result of shape {}", values.shape(),
          shape);
  if (!same_shape(source.shape(), shape)) source = expand(source, shape);
  _index_put_(indexing.view, indexing.dim, indexing.indices, source, accumulate);
}

}  // namespace eagerly::ops
