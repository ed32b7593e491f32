#pragma once

#include "eagerly/dispatch/tensor.h"

namespace eagerly::autograd {

// Where a view lies in its base. Gradients are laid out in a buffer as the base is in memory, so that the same strides
// pick out the view's part, whatever chain of ops made it.
class Placement {
 public:
  // Raises unless each element of the view is exactly one of the base.
  static void require_traceable(const Tensor& view);

  explicit Placement(const Tensor& view);

  // Uninitialised, with the base's shape and strides.
  Tensor allocate_base(const Tensor& grad) const;
  bool is_like_base(const Tensor& grad) const;
  // The view's part of a tensor that is like the base.
  Tensor view_in(const Tensor& whole) const;
  // The base's gradient, from the view's.
  Tensor scatter(const Tensor& grad) const;

 private:
  Shape base_shape_;
  Shape base_strides_;
  Shape shape_;
  Shape strides_;
  int64_t offset_;
};

}  // namespace eagerly::autograd
