#include "eagerly/ops/families/embedding.h"

#include "eagerly/dispatch/copy.h"
#include "eagerly/ops/families/advanced_indexing.h"
#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/norm.h"
#include "eagerly/ops/families/scan.h"
#include "eagerly/ops/families/scatter.h"
#include "index_checks.h"

namespace eagerly::ops {
namespace {

void require_dense_gradient(const char* op, const Tensor& weight, bool sparse) {
  if (sparse && autograd::is_grad_enabled() && autograd::requires_grad(weight)) {
    fail(ErrorKind::kNotImplemented, "{}: sparse gradients are out of scope; pass sparse=False", op);
  }
}

// How often each of `count` positions occurs in a vector.
Tensor tally(const Tensor& positions, int64_t count) {
  return scatter_add(new_zeros(positions, {count}), 0, positions, expand(new_ones(positions, {}), positions.shape()));
}

Tensor bag_ends(const Tensor& offsets, int64_t count) {
  return cat({slice(offsets, 0, 1), new_full(offsets, {1}, count)});
}

// Entries that belong in no bag go to one past the last, and `rows` then counts that one too.
struct Bags {
  Tensor sources;
  Tensor targets;
  int64_t count;
  int64_t rows;
};

Bags sorted_into_bags(const Tensor& indices, const Tensor& offsets, bool include_last_offset) {
  const Tensor sources = flatten(as_positions("embedding_bag", indices));
  if (indices.rank() == 2) {
    if (offsets.defined()) fail(ErrorKind::kValue, "embedding_bag: if input is 2D, then offsets has to be None");
    const int64_t count = indices.size(0);
    const Tensor bags = unsqueeze(arange(count, std::nullopt, indices.device()), 1);
    return {sources, flatten(expand(bags, indices.shape())), count, count};
  }
  if (indices.rank() != 1) fail(ErrorKind::kValue, "embedding_bag: input has to be 1D or 2D, got {}", indices.shape());
  if (!offsets.defined() || offsets.rank() != 1) {
    fail(ErrorKind::kValue, "embedding_bag: if input is 1D, then offsets has to be a 1D Tensor");
  }
  const int64_t rows = offsets.numel();
  require(rows > 0 || !include_last_offset, "embedding_bag: include_last_offset needs at least one offset");
  if (rows == 0) return {slice(sources, 0, 0, 0), slice(sources, 0, 0, 0), 0, 0};
  return {sources, _bags_of_entries(as_positions("embedding_bag", offsets), sources.numel()),
          include_last_offset ? rows - 1 : rows, rows};
}

void require_bag_options(const Tensor& weight, const Tensor& indices, std::string_view mode, const Tensor& factors,
                         bool scale_grad_by_freq, bool sparse) {
  if (weight.rank() != 2) fail(ErrorKind::kValue, "embedding_bag: weight has to be 2D, got {}", weight.shape());
  if (mode != "sum" && mode != "mean" && mode != "max") {
    fail(ErrorKind::kValue, "embedding_bag: mode has to be one of sum, mean or max, got '{}'", mode);
  }
  if (mode == "max" && (scale_grad_by_freq || sparse)) {
    fail(ErrorKind::kValue, "embedding_bag: max mode supports neither scale_grad_by_freq nor sparse");
  }
  require_dense_gradient("embedding_bag", weight, sparse);
  if (!factors.defined()) return;
  if (!same_shape(factors.shape(), indices.shape())) {
    fail(ErrorKind::kValue, "embedding_bag: per_sample_weights {} must have the same shape as the input {}",
         factors.shape(), indices.shape());
  }
  if (mode != "sum") fail(ErrorKind::kNotImplemented, "embedding_bag: per_sample_weights needs mode='sum'");
  same_dtype("embedding_bag", weight, factors);
}

Tensor largest_in_bags(const Tensor& weight, const Bags& bags) {
  const Tensor winners = _argmax_rows(weight, bags.sources, bags.targets, bags.rows);
  if (weight.size(0) == 0) return new_zeros(weight, winners.shape());
  return masked_fill(gather(weight, 0, clamp_min(winners, 0)), lt(winners, 0), 0);
}

}  // namespace

Tensor embedding_composite(const Tensor& weight, const Tensor& indices, int64_t padding_idx, bool scale_grad_by_freq,
                           bool sparse) {
  require(weight.rank() == 2, "embedding: 'weight' must be 2-D, got the shape {}", weight.shape());
  require_dense_gradient("embedding", weight, sparse);
  return _embedding(weight, as_positions("embedding", indices), padding_idx, scale_grad_by_freq);
}

Tensor embedding_backward_composite(const Tensor& upstream, const Tensor& indices, IntList size, int64_t padding_idx,
                                    bool scale_grad_by_freq) {
  require(size.size() == 2, "_embedding_backward: the weight must be 2-D, got the size {}", size);
  const Tensor targets = flatten(indices);
  Tensor factors;
  if (scale_grad_by_freq) {
    const Tensor counts = _take(tally(targets, size[0]), 0, targets);
    factors = reciprocal(convert(counts, promote_types(upstream.dtype(), DType::kFloat32)));
  }
  Tensor gradient = _add_rows(reshape(upstream, {targets.numel(), size[1]}), Tensor(), targets, factors, size);
  if (padding_idx >= 0 && padding_idx < size[0]) zero_(select(gradient, 0, padding_idx));
  return gradient;
}

Tensor embedding_renorm_composite(const Tensor& input, const Tensor& indices, double max_norm, double norm_type) {
  require(input.rank() == 2, "embedding_renorm_: 'weight' must be 2-D, got the shape {}", input.shape());
  const Tensor positions = flatten(as_positions("embedding_renorm_", indices));
  const Tensor rows = widened(_take(input, 0, positions));
  const Tensor norms = vector_norm(rows, norm_type, {1}, /*keepdim=*/true);
  const Tensor limited = where(gt(norms, max_norm), rows * div(max_norm, norms + 1e-7), rows);
  return _index_put_(input, 0, {positions}, convert(limited, input.dtype()), /*accumulate=*/false);
}

TensorSpec bags_of_entries_shape(const Tensor& offsets, int64_t count) {
  require(offsets.rank() == 1 && offsets.numel() > 0 && offsets.dtype() == DType::kInt64,
          "embedding_bag: expected a vector of int64 offsets, got {} of shape {}", offsets.dtype(), offsets.shape());
  return {{count}, DType::kInt64};
}

Tensor bags_of_entries_composite(const Tensor& offsets, int64_t count) {
  require(item(select(offsets, 0, 0)).integer() == 0, "embedding_bag: offsets[0] has to be 0");
  require(item(any(lt(bag_ends(offsets, count), offsets))).integer() == 0,
          "embedding_bag: the offsets must not decrease, or exceed the input's length of {}", count);
  return cumsum(slice(tally(offsets, count + 1), 0, 0, count), 0) - 1;
}

Tensor embedding_bag_composite(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                               std::string_view mode, const Tensor& per_sample_weights, bool include_last_offset,
                               std::optional<int64_t> padding_idx, bool scale_grad_by_freq, bool sparse) {
  require_bag_options(weight, indices, mode, per_sample_weights, scale_grad_by_freq, sparse);
  Bags bags = sorted_into_bags(indices, offsets, include_last_offset);
  if (padding_idx) {
    const int64_t count = weight.size(0);
    require(*padding_idx >= -count && *padding_idx < count,
            "embedding_bag: padding_idx must be within the {} embeddings, but got {}", count, *padding_idx);
    bags.targets = masked_fill(bags.targets, eq(bags.sources, (*padding_idx + count) % count), bags.count);
    bags.rows = bags.count + 1;
  }
  const Tensor factors =
      per_sample_weights.defined() ? slice(flatten(per_sample_weights), 0, 0, bags.sources.numel()) : Tensor();
  const Shape size{bags.rows, weight.size(1)};
  Tensor result;
  if (mode == "max") {
    result = largest_in_bags(weight, bags);
  } else if (scale_grad_by_freq) {
    result = _add_rows(_embedding(weight, bags.sources, -1, true), Tensor(), bags.targets, factors, size);
  } else {
    result = _add_rows(weight, bags.sources, bags.targets, factors, size);
  }
  if (mode == "mean" && bags.rows > 0) {
    const Tensor sizes = padding_idx         ? tally(bags.targets, bags.rows)
                         : offsets.defined() ? bag_ends(offsets, indices.numel()) - offsets
                                             : new_full(bags.targets, {1}, indices.size(1));
    result = convert(widened(result) / unsqueeze(clamp_min(sizes, 1), 1), weight.dtype());
  }
  return bags.rows == bags.count ? result : slice(result, 0, 0, bags.count);
}

Tensor one_hot_composite(const Tensor& input, int64_t num_classes) {
  require(input.dtype() == DType::kInt64, "one_hot: expected int64 classes, got {}", input.dtype());
  if (input.numel() == 0) {
    require(num_classes > 0, "one_hot: cannot infer the number of classes from an empty tensor");
  } else {
    const int64_t largest = item(amax(input)).integer();
    require(item(amin(input)).integer() >= 0, "one_hot: Class values must be non-negative.");
    if (num_classes == -1 && largest < INT64_MAX) num_classes = largest + 1;
    require(largest < num_classes, "one_hot: Class values must be smaller than num_classes, got {} and {}", largest,
            num_classes);
  }
  Shape shape(input.shape());
  shape.push_back(num_classes);
  return scatter_value_(new_zeros(input, shape), -1, unsqueeze(input, -1), 1);
}

}  // namespace eagerly::ops
