// Copies that reorder, repeat or mask the elements of one tensor.
#include "eagerly/ops/families/rearrange.h"

#include <algorithm>

#include "checks.h"
#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/strided.h"

namespace eagerly::ops {
namespace {

Tensor rolled_along(const Tensor& input, int64_t shift, int64_t dim) {
  const int64_t size = input.size(wrap_existing_dim("roll", dim, input));
  const int64_t cut = size - (shift % size + size) % size;
  return cat({slice(input, dim, cut), slice(input, dim, 0, cut)}, dim);
}

// For each element of a matrix, whether it lies above the diagonal.
Tensor lies_above(const char* op, const Tensor& input, int64_t diagonal) {
  require(input.rank() >= 2, "{}: the input must have at least 2 dimensions, got the shape {}", op, input.shape());
  const int64_t rows = input.size(input.rank() - 2);
  const int64_t columns = input.shape().back();
  diagonal = std::clamp(diagonal, -rows, columns);
  const Tensor last_kept = arange_from(diagonal, diagonal + rows, 1, std::nullopt, input.device());
  return lt(unsqueeze(last_kept, 1), arange(columns, std::nullopt, input.device()));
}

}  // namespace

TensorSpec flip_shape(const Tensor& input, IntList dims) {
  DimSet("flip", dims, input.rank());  // NOLINT(bugprone-unused-raii): it raises on a bad list.
  return {Shape(input.shape()), input.dtype()};
}

Tensor flip_composite(const Tensor& input, IntList dims) {
  Tensor flipped = input;
  for (const int64_t dim : input.rank() == 0 ? IntList() : dims) {
    const int64_t size = input.size(wrap_dim("flip", dim, input.rank()));
    flipped = index_select(flipped, dim, arange_from(size - 1, -1, -1, std::nullopt, input.device()));
  }
  return flipped;
}

Tensor fliplr_composite(const Tensor& input) {
  require(input.rank() >= 2, "fliplr: the input must have at least 2 dimensions, got the shape {}", input.shape());
  return flip(input, {1});
}

Tensor flipud_composite(const Tensor& input) {
  require(input.rank() >= 1, "flipud: the input must have at least 1 dimension");
  return flip(input, {0});
}

Tensor roll_composite(const Tensor& input, IntList shifts, IntList dims) {
  require(!shifts.empty(), "roll: `shifts` is required");
  require(shifts.size() == std::max<size_t>(dims.size(), 1), "roll: the shifts {} and the dims {} must align", shifts,
          dims);
  if (input.numel() == 0) return input;
  if (dims.empty()) return view(rolled_along(flatten(input), shifts[0], 0), input.shape());
  Tensor rolled = input;
  for (size_t i = 0; i < dims.size(); ++i) rolled = rolled_along(rolled, shifts[i], dims[i]);
  return rolled;
}

Tensor rot90_composite(const Tensor& input, int64_t k, IntList dims) {
  const int64_t rank = input.rank();
  const auto is_valid = [rank](int64_t dim) { return dim >= -rank && dim < rank; };
  require(dims.size() == 2 && std::ranges::all_of(dims, is_valid) && (dims[0] - dims[1]) % rank != 0,
          "rot90: expects two different dimensions of the shape {}, got {}", input.shape(), dims);
  switch (k & 3) {
    case 0: return input;
    case 2: return flip(input, dims);
    default: return transpose(flip(input, {dims[(k & 3) == 1 ? 1 : 0]}), dims[0], dims[1]);
  }
}

Tensor repeat_composite(const Tensor& input, IntList repeats) {
  const int64_t added = std::ssize(repeats) - input.rank();
  require(added >= 0, "repeat: the repeats {} are fewer than the dimensions of the shape {}", repeats, input.shape());
  Shape single;
  Shape spread;
  Shape merged;
  for (int64_t dim = 0; dim < std::ssize(repeats); ++dim) {
    const int64_t size = dim < added ? 1 : input.size(dim - added);
    require(repeats[dim] >= 0 && !__builtin_mul_overflow(size, repeats[dim], &merged.emplace_back()),
            "repeat: the shape {} cannot be repeated {} times", input.shape(), repeats);
    if (repeats[dim] != 1) {
      single.push_back(1);
      spread.push_back(repeats[dim]);
    }
    if (size != 1) {
      single.push_back(size);
      spread.push_back(size);
    }
  }
  return view(clone(expand(view(input, single), spread), "contiguous_format"), merged);
}

Tensor tile_composite(const Tensor& input, IntList dims) {
  Shape repeats(std::max<int64_t>(input.rank() - std::ssize(dims), 0), 1);
  repeats.append(dims);
  return repeat(input, repeats);
}

Tensor tril_composite(const Tensor& input, int64_t diagonal) {
  return contiguous(where(lies_above("tril", input, diagonal), false, input));
}

Tensor triu_composite(const Tensor& input, int64_t diagonal) {
  return contiguous(where(lies_above("triu", input, std::max(diagonal, -INT64_MAX) - 1), input, false));
}

Tensor diag_embed_composite(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  const int64_t rank = input.rank() + 1;
  const int64_t length = input.size(wrap_existing_dim("diag_embed", -1, input));
  const int64_t row_dim = wrap_dim("diag_embed", dim1, rank);
  const int64_t column_dim = wrap_dim("diag_embed", dim2, rank);
  require(row_dim != column_dim, "diag_embed: the dimensions cannot be identical, got {} and {}", dim1, dim2);
  require(offset >= -INT32_MAX && offset <= INT32_MAX, "diag_embed: the offset {} is too large", offset);
  Shape shape;
  for (int64_t dim = 0, own = 0; dim < rank; ++dim) {
    shape.push_back(dim == row_dim || dim == column_dim ? length + std::abs(offset) : input.size(own++));
  }
  return _diagonal_backward(input, shape, offset, row_dim, column_dim);
}

Tensor diag_composite(const Tensor& input, int64_t offset) {
  require(input.rank() == 1 || input.rank() == 2, "diag: expects a vector or a matrix, got the shape {}",
          input.shape());
  return input.rank() == 1 ? diag_embed(input, offset) : diagonal(input, offset);
}

Tensor trace_composite(const Tensor& input) {
  require_rank("trace", input, 2);
  return sum(diagonal(input));
}

}  // namespace eagerly::ops
