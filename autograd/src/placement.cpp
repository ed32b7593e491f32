#include "placement.h"

#include <algorithm>

#include "eagerly/dispatch/op.h"
#include "eagerly/dispatch/overlap.h"
#include "gradient_ops.h"

namespace eagerly::autograd {
namespace {

struct Axis {
  int64_t stride;
  int64_t steps;  // that can be taken along it
};

// By rising stride, with those that continue one another merged.
SmallVector<Axis, kInlineRank> axes_of(const Tensor& tensor) {
  SmallVector<Axis, kInlineRank> sorted;
  for (int64_t dim = 0; dim < tensor.rank(); ++dim) {
    if (tensor.size(dim) > 1) sorted.push_back({tensor.stride(dim), tensor.size(dim) - 1});
  }
  std::ranges::sort(sorted, {}, &Axis::stride);
  SmallVector<Axis, kInlineRank> merged;
  for (const Axis& axis : sorted) {
    if (!merged.empty() && axis.stride == merged.back().stride * (merged.back().steps + 1)) {
      merged.back().steps += axis.steps * (merged.back().steps + 1);
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

// Whether the view's offset and strides can all be made of the base's steps, without running out of any. That holds for
// every view but some by `as_strided`.
bool lies_within(const Tensor& view, const Tensor& base) {
  if (view.numel() == 0) return true;
  if (base.numel() == 0 || view.offset() < base.offset() || view.dtype() != base.dtype()) return false;
  SmallVector<Axis, kInlineRank> axes = axes_of(base);
  const auto take = [&axes](int64_t distance, int64_t times) {
    for (size_t i = axes.size(); i-- > 0;) {
      axes[i].steps -= distance / axes[i].stride * times;
      if (axes[i].steps < 0) return false;
      distance %= axes[i].stride;
    }
    return distance == 0;
  };
  for (int64_t dim = 0; dim < view.rank(); ++dim) {
    if (view.size(dim) > 1 && !take(view.stride(dim), view.size(dim) - 1)) return false;
  }
  return take(view.offset() - base.offset(), 1);
}

}  // namespace

void Placement::require_traceable(const Tensor& view) {
  if (repeats_elements(view.base())) {
    fail(ErrorKind::kNotImplemented, "cannot follow a view of a tensor whose elements overlap; clone() that tensor");
  }
  if (!lies_within(view, view.base())) {
    fail(
        ErrorKind::kNotImplemented,
        "cannot follow an in-place change for a view that may reach beyond the elements of its base; clone() the view");
  }
}

Placement::Placement(const Tensor& view)
    : base_shape_(view.base().shape()),
      base_strides_(view.base().strides()),
      shape_(view.shape()),
      strides_(view.strides()),
      offset_(view.numel() == 0 ? 0 : view.offset() - view.base().offset()) {}

Tensor Placement::allocate_base(const Tensor& grad) const {
  const Tensor buffer = allocate_tensor({extent(base_shape_, base_strides_)}, grad.dtype(), grad.device());
  return tensor_over(buffer.impl()->storage, grad.dtype(), grad.device(), base_shape_, base_strides_, 0);
}

bool Placement::is_like_base(const Tensor& grad) const {
  return grad.offset() == 0 && same_shape(grad.strides(), base_strides_);
}

Tensor Placement::view_in(const Tensor& whole) const {
  Tensor view = tensor_over(whole.impl()->storage, whole.dtype(), whole.device(), shape_, strides_, offset_);
  link_view(view, whole);
  return view;
}

Tensor Placement::scatter(const Tensor& grad) const {
  Tensor whole = allocate_base(grad);
  const Tensor part = view_in(whole);
  if (!repeats_elements(part)) {
    zero(whole);
    assign(part, grad);
    return whole;
  }
  // Broadcast dimensions are summed first, which is much cheaper than adding up by address.
  Shape distinct = shape_;
  for (size_t dim = 0; dim < distinct.size(); ++dim) {
    if (strides_[dim] == 0) distinct[dim] = 1;
  }
  static const Op& add_up = op_named("_as_strided_backward");
  const Tensor summed = sum_to_size(grad, distinct);
  return add_up({Value(summed), Value(IntList(base_shape_)), Value(IntList(base_strides_)), Value(IntList(distinct)),
                 Value(IntList(strides_)), Value(offset_)});
}

}  // namespace eagerly::autograd
