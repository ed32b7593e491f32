// Tensors that are put together from several.
#include <algorithm>

#include "checks.h"
#include "eagerly/ops/families/rearrange.h"
#include "eagerly/ops/families/strided.h"

namespace eagerly::ops {
namespace {

Tensor as_row_or_more(const Tensor& tensor) { return tensor.rank() < 2 ? view(tensor, {1, tensor.numel()}) : tensor; }

template <typename Prepare>
Tensor joined_after(const char* op, TensorList tensors, int64_t dim, const Prepare& prepare) {
  require(!tensors.empty(), "{}: expects a non-empty list of Tensors", op);
  SmallVector<Tensor, 8> parts;
  for (const Tensor& tensor : tensors) parts.push_back(prepare(tensor));
  return cat(parts, std::min(dim, parts[0].rank() - 1));
}

void overwrite_part(const char* op, const Tensor& part, const Tensor& src) {
  require(same_shape(part.shape(), src.shape()), "{}: src must have the shape {} of the part that it replaces, got {}",
          op, part.shape(), src.shape());
  copy_(part, src);
}

}  // namespace

Tensor hstack_composite(TensorList tensors) {
  return joined_after("hstack", tensors, 1,
                      [](const Tensor& part) { return part.rank() == 0 ? view(part, {1}) : part; });
}

Tensor vstack_composite(TensorList tensors) { return joined_after("vstack", tensors, 0, as_row_or_more); }

Tensor dstack_composite(TensorList tensors) {
  return joined_after("dstack", tensors, 2,
                      [](const Tensor& part) { return part.rank() < 3 ? unsqueeze(as_row_or_more(part), 2) : part; });
}

Tensor column_stack_composite(TensorList tensors) {
  return joined_after("column_stack", tensors, 1, [](const Tensor& part) {
    return part.rank() < 2 ? view(part, {part.numel(), 1}) : part;
  });
}

Tensor block_diag_composite(TensorList tensors) {
  if (tensors.empty()) return empty({1, 0});
  SmallVector<Tensor, 8> blocks;
  Shape shape{0, 0};
  DType dtype = tensors[0].dtype();
  for (const Tensor& tensor : tensors) {
    require(tensor.rank() <= 2, "block_diag: a block has at most 2 dimensions, got the shape {}", tensor.shape());
    require(tensor.device() == tensors[0].device(), "block_diag: the blocks are on different devices");
    const Tensor& block = blocks.emplace_back(as_row_or_more(tensor));
    for (const int64_t dim : {0, 1}) shape[dim] += block.size(dim);
    require_valid_sizes(shape);
    dtype = promote_types(dtype, block.dtype());
  }
  Tensor matrix = new_zeros(tensors[0], shape, dtype);
  int64_t row = 0;
  int64_t column = 0;
  for (const Tensor& block : blocks) {
    copy_(narrow(narrow(matrix, 0, row, block.size(0)), 1, column, block.size(1)), block);
    row += block.size(0);
    column += block.size(1);
  }
  return matrix;
}

Tensor cartesian_prod_composite(TensorList tensors) {
  require(!tensors.empty(), "cartesian_prod: expects at least one vector");
  Shape grid;
  for (const Tensor& tensor : tensors) {
    require_rank("cartesian_prod", tensor, 1);
    same_dtype("cartesian_prod", tensors[0], tensor);
    grid.push_back(tensor.numel());
  }
  if (tensors.size() == 1) return tensors[0];
  SmallVector<Tensor, 8> columns;
  for (size_t i = 0; i < tensors.size(); ++i) {
    Shape along(grid.size(), 1);
    along[i] = grid[i];
    columns.push_back(flatten(expand(view(tensors[i], along), grid)));
  }
  return stack(columns, 1);
}

Tensor select_scatter_composite(const Tensor& input, const Tensor& src, int64_t dim, int64_t index) {
  Tensor copy = clone(input);
  overwrite_part("select_scatter", select(copy, dim, index), src);
  return copy;
}

Tensor slice_scatter_composite(const Tensor& input, const Tensor& src, int64_t dim, std::optional<int64_t> start,
                               std::optional<int64_t> end, int64_t step) {
  Tensor copy = clone(input);
  overwrite_part("slice_scatter", slice(copy, dim, start, end, step), src);
  return copy;
}

Tensor diagonal_scatter_composite(const Tensor& input, const Tensor& src, int64_t offset, int64_t dim1, int64_t dim2) {
  Tensor copy = clone(input);
  overwrite_part("diagonal_scatter", diagonal(copy, offset, dim1, dim2), src);
  return copy;
}

}  // namespace eagerly::ops
