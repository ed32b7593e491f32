// Reading and writing whole slices by position.
#include "eagerly/ops/families/advanced_indexing.h"

#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/families/counting.h"
#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/scan.h"
#include "eagerly/ops/families/scatter.h"
#include "eagerly/ops/picks.h"
#include "index_checks.h"

namespace eagerly::ops {
namespace {

// The input as (before, indexed, after), with the positions along the middle dimension that the indices stand for.
struct Merged {
  Tensor blocks;
  Tensor positions;
};

Merged merge_indexed(const Tensor& input, int64_t dim, TensorList indices, bool wraps) {
  const int64_t first = wrap_dim("index", dim, input.rank());
  const int64_t end = first + std::ssize(indices);
  Tensor linear = new_zeros(indices[0], {});
  for (dim = first; dim < end; ++dim) {
    const Tensor& index = indices[dim - first];
    const int64_t size = input.size(dim);
    for (const auto extreme : {&amin, &amax}) {
      const int64_t position = index.numel() == 0 ? 0 : item(extreme(index, {}, false)).integer();
      if (index.numel() == 0 || (position >= (wraps ? -size : 0) && position < size)) continue;
      fail(ErrorKind::kOutOfBounds, "index {} is out of bounds for dimension {} with size {}", position, dim, size);
    }
    linear = add(where(lt(index, 0), index + size, index), linear, size);
  }
  const IntList shape = input.shape();
  const Shape merged{product(shape.first(first)), product(shape.subspan(first, end - first)),
                     product(shape.subspan(end))};
  return {reshape(input, merged), spread_along(linear, merged, 1)};
}

// Like `_index_put_` along one dimension, where a 0-d tensor stands for a vector.
Tensor put_slices(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source, bool accumulate,
                  bool wraps) {
  _index_put_(input.rank() == 0 ? view(input, {1}) : input, dim, {index.rank() == 0 ? view(index, {1}) : index},
              source.rank() == 0 ? view(source, {1}) : source, accumulate, wraps);
  return input;
}

}  // namespace

TensorSpec index_shape(const Tensor& input, int64_t dim, TensorList indices, bool /*wraps*/) {
  dim = wrap_existing_dim("index", dim, input);
  const int64_t end = dim + std::ssize(indices);
  if (indices.empty() || end > input.rank()) {
    fail(ErrorKind::kIndex, "index: {} indices from dimension {} do not fit the shape {}", indices.size(), dim,
         input.shape());
  }
  for (const Tensor& index : indices) {
    require(index.dtype() == DType::kInt64 && same_shape(index.shape(), indices[0].shape()),
            "index: expected int64 positions of shape {}, got {} of shape {}", indices[0].shape(), index.dtype(),
            index.shape());
  }
  if (indices[0].numel() > 0 && product(input.shape().subspan(dim, indices.size())) == 0) {
    fail(ErrorKind::kOutOfBounds, "index is out of bounds for a dimension with size 0 in the shape {}", input.shape());
  }
  TensorSpec spec{Shape(input.shape().first(dim)), input.dtype()};
  spec.shape.append(indices[0].shape());
  spec.shape.append(input.shape().subspan(end));
  return spec;
}

Tensor index_composite(const Tensor& input, int64_t dim, TensorList indices, bool wraps) {
  const Merged merged = merge_indexed(input, dim, indices, wraps);
  return view(_gather(merged.blocks, 1, merged.positions), index_shape(input, dim, indices, wraps).shape);
}

TensorSpec index_put_shape(const Tensor& input, int64_t dim, TensorList indices, const Tensor& values,
                           bool /*accumulate*/, bool wraps) {
  const TensorSpec picked = index_shape(input, dim, indices, wraps);
  require(same_shape(values.shape(), picked.shape), "index_put_: the values must have the shape {}, got {}",
          picked.shape, values.shape());
  return {Shape(input.shape()), same_dtype("index_put_", input, values)};
}

Tensor index_put_in_place_composite(const Tensor& input, int64_t dim, TensorList indices, const Tensor& values,
                                    bool accumulate, bool wraps) {
  const Merged merged = merge_indexed(input, dim, indices, wraps);
  const Tensor blocks =
      _scatter_(clone(merged.blocks), 1, merged.positions, reshape(values, merged.positions.shape()), accumulate);
  return copy_(input, reshape(blocks, input.shape()));
}

Tensor unindexed_composite(const Tensor& upstream, int64_t dim, TensorList indices, bool accumulate) {
  if (accumulate) return upstream;
  const Tensor zeros = expand(new_zeros(upstream, {}), index_shape(upstream, dim, indices, /*wraps=*/true).shape);
  return _index_put_(clone(upstream), dim, indices, zeros, /*accumulate=*/false);
}

Tensor index_put_composite(const Tensor& input, TensorList indices, const Tensor& values, bool accumulate) {
  if (indices.empty()) fail(ErrorKind::kIndex, "index_put_: expects at least one index");
  SmallVector<Pick, 4> picks;
  int64_t dim = 0;
  for (const Tensor& index : indices) {
    picks.push_back({dim, index});
    dim += is_mask(index) ? index.rank() : 1;
  }
  write_picks(input, picks, values, accumulate);
  return input;
}

Tensor index_add_composite(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source, Scalar alpha) {
  require_slices("index_add", input, dim, index, source);
  const Tensor addends = alpha.real() == 1 ? source : source * new_full(source, {}, alpha);
  return put_slices(input, dim, as_positions("index_add", index), addends, /*accumulate=*/true, /*wraps=*/false);
}

Tensor index_copy_composite(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source) {
  require_slices("index_copy", input, dim, index, source);
  return put_slices(input, dim, as_positions("index_copy", index), source, /*accumulate=*/false, /*wraps=*/false);
}

Tensor index_fill_composite(const Tensor& input, int64_t dim, const Tensor& index, Operand value) {
  require(index.rank() <= 1, "index_fill: the index must be a vector, got the shape {}", index.shape());
  require(!value.is_tensor() || value.tensor().rank() == 0, "index_fill: the value must be a number or a 0-d tensor");
  Shape shape = input.rank() == 0 ? Shape{1} : Shape(input.shape());
  shape[wrap_dim("index_fill", dim, input.rank())] = index.numel();
  const Tensor filler =
      value.is_tensor() ? convert(value.tensor(), input.dtype(), input.device()) : new_full(input, {}, value.scalar());
  if (autograd::requires_grad(filler)) {
    // A position that is named twice must count once in the value's gradient.
    Shape along(input.rank(), 1);
    if (input.rank() > 0)
      along[wrap_dim("index_fill", dim, input.rank())] = input.size(wrap_dim("index_fill", dim, input.rank()));
    const Tensor is_filled = new_zeros(input, {product(along)}, DType::kBool);
    put_slices(is_filled, 0, as_positions("index_fill", index), new_ones(is_filled, {index.numel()}), false, true);
    return copy_(input, where(view(is_filled, along), filler, input));
  }
  return put_slices(input, dim, as_positions("index_fill", index), expand(filler, shape), /*accumulate=*/false,
                    /*wraps=*/true);
}

Tensor put_composite(const Tensor& input, const Tensor& index, const Tensor& source, bool accumulate) {
  if (index.numel() != source.numel()) {
    fail(ErrorKind::kIndex, "put: the index has {} elements, but the source has {}", index.numel(), source.numel());
  }
  const Tensor flat = clone(reshape(input, {-1}));
  return view(_index_put_(flat, 0, {reshape(index, {-1})}, reshape(source, {-1}), accumulate), input.shape());
}

Tensor take_along_dim_composite(const Tensor& input, const Tensor& indices, std::optional<int64_t> dim) {
  if (!dim) return _take(reshape(input, {-1}), 0, reshape(indices, {-1}));
  require(input.rank() == indices.rank(), "take_along_dim: the input {} and the indices {} differ in rank",
          input.shape(), indices.shape());
  if (input.rank() == 0) return _gather(input, *dim, indices);
  const int64_t along = wrap_dim("take_along_dim", *dim, input.rank());
  Shape input_shape(input.shape());
  input_shape[along] = 1;
  broadcast_with("take_along_dim", input_shape, indices.shape());
  const Tensor positions = expand(where(lt(indices, 0), indices + input.size(along), indices), input_shape);
  input_shape[along] = input.size(along);
  return _gather(expand(input, input_shape), along, positions);
}

Tensor repeated_positions_composite(const Tensor& repeats, std::optional<int64_t> output_size) {
  require_rank("repeat_interleave", repeats, 1);
  require(item(any(lt(repeats, 0))).integer() == 0, "repeat_interleave: repeats can not be negative");
  require(item(sum(repeats, {}, false, DType::kFloat64)).real() < 0x1p60,
          "repeat_interleave: the total size overflows");
  const int64_t total = item(sum(repeats)).integer();
  require(output_size.value_or(total) == total, "repeat_interleave: output_size is {}, but the repeats sum to {}",
          output_size.value_or(0), total);
  const Tensor places = arange(total, std::nullopt, repeats.device());
  return convert(searchsorted(cumsum(repeats, 0), places, /*out_int32=*/false, /*right=*/true), repeats.dtype());
}

Tensor repeat_interleave_composite(const Tensor& input, Operand repeats, std::optional<int64_t> dim,
                                   std::optional<int64_t> output_size) {
  const Tensor slices = dim ? input : reshape(input, {-1});
  const int64_t along = wrap_existing_dim("repeat_interleave", dim.value_or(0), slices);
  if (repeats.is_tensor()) {
    const Tensor counts = as_positions("repeat_interleave", repeats.tensor());
    require(counts.rank() <= 1 && (counts.numel() == 1 || counts.numel() == slices.size(along)),
            "repeat_interleave: expects 1 or {} repeats, got the shape {}", slices.size(along), counts.shape());
    return _take(slices, along, repeated_positions(expand(counts, {slices.size(along)}), output_size));
  }
  if (repeats.tag() != EG_VALUE_INT) fail(ErrorKind::kType, "repeat_interleave: repeats must be an int or a Tensor");
  require(repeats.integer() >= 0, "repeat_interleave: repeats can not be negative");
  const Tensor spaced = unsqueeze(slices, along + 1);
  Shape shape(spaced.shape());
  shape[along + 1] = repeats.integer();
  Tensor result = flatten(clone(expand(spaced, shape), "contiguous_format"), along, along + 1);
  require(output_size.value_or(result.size(along)) == result.size(along),
          "repeat_interleave: output_size is {}, but the result has {}", output_size.value_or(0), result.size(along));
  return result;
}

}  // namespace eagerly::ops
