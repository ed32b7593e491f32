// Products other than the plain matrix product, and products with a term added.
#include "eagerly/ops/families/product.h"

#include <algorithm>

#include "checks.h"
#include "eagerly/ops/families/matmul.h"

namespace eagerly::ops {
namespace {

// Integers and bools truncate a factor, so that it does not promote them.
Scalar factor_for(const char* op, Scalar factor, DType dtype) {
  if (is_floating(dtype)) return factor.real();
  if (dtype != DType::kBool) require_fits(op, factor, DType::kInt64);
  return factor.converted(dtype);
}

// `beta * input + alpha * term`, in the dtype of `term`.
Tensor weighted_sum(const char* op, const Tensor& input, const Tensor& term, Scalar beta, Scalar alpha) {
  require(broadcasts_to(input.shape(), term.shape()), "{}: the input {} does not broadcast to the product's shape {}",
          op, input.shape(), term.shape());
  beta = factor_for(op, beta, term.dtype());
  alpha = factor_for(op, alpha, term.dtype());
  if (beta.real() == 0) return scaled(term, alpha);
  return contiguous(add(scaled(convert(input, term.dtype()), beta), term, alpha));
}

Tensor add_product(const char* op, const Tensor& input, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha) {
  same_dtype(op, a, b);
  const DType dtype = same_dtype(op, input, a);
  if (input.device() != a.device()) fail_on_mixed_devices(op_named(op), input.device(), a.device());
  const Tensor term = matmul(widened(a), widened(b));
  return convert(weighted_sum(op, input, alpha.real() == 0 ? zeros_like(term) : term, beta, alpha), dtype);
}

void require_batches(const char* op, const Tensor& batch1, const Tensor& batch2) {
  require(
      batch1.rank() == 3 && batch2.rank() == 3 && batch1.size(0) == batch2.size(0) && batch1.size(2) == batch2.size(1),
      "{}: expected two 3-D tensors whose batch and inner sizes match, got {} @ {}", op, batch1.shape(),
      batch2.shape());
}

// The tensor with `rank` dimensions, each paired with one of size one.
Tensor interleaved(const Tensor& tensor, int64_t rank, bool comes_first) {
  Shape shape(2 * rank, 1);
  const int64_t start = 2 * (rank - tensor.rank()) + (comes_first ? 0 : 1);
  for (int64_t dim = 0; dim < tensor.rank(); ++dim) shape[start + 2 * dim] = tensor.size(dim);
  return view(tensor, shape);
}

}  // namespace

Tensor weighted_composite(const Tensor& input, Scalar factor) { return scaled(input, factor); }

Tensor addmm_composite(const Tensor& input, const Tensor& mat1, const Tensor& mat2, Scalar beta, Scalar alpha) {
  require_rank("addmm", mat1, 2);
  require_rank("addmm", mat2, 2);
  const bool is_dense_layer = beta.real() == 1 && alpha.real() == 1 && same_shape(input.shape(), {mat2.size(1)}) &&
                              mat1.size(1) == mat2.size(0);
  return is_dense_layer ? linear(mat1, t(mat2), input) : add_product("addmm", input, mat1, mat2, beta, alpha);
}

Tensor addmv_composite(const Tensor& input, const Tensor& mat, const Tensor& vec, Scalar beta, Scalar alpha) {
  require_rank("addmv", mat, 2);
  require_rank("addmv", vec, 1);
  return add_product("addmv", input, mat, vec, beta, alpha);
}

Tensor addbmm_composite(const Tensor& input, const Tensor& batch1, const Tensor& batch2, Scalar beta, Scalar alpha) {
  require_batches("addbmm", batch1, batch2);
  // With the matrices side by side, one product sums over the batch too.
  return addmm(input, flatten(transpose(batch1, 0, 1), 1), flatten(batch2, 0, 1), beta, alpha);
}

Tensor baddbmm_composite(const Tensor& input, const Tensor& batch1, const Tensor& batch2, Scalar beta, Scalar alpha) {
  require_batches("baddbmm", batch1, batch2);
  return add_product("baddbmm", input, batch1, batch2, beta, alpha);
}

Tensor addr_composite(const Tensor& input, const Tensor& vec1, const Tensor& vec2, Scalar beta, Scalar alpha) {
  const DType dtype = promote_types(input.dtype(), promote_types(vec1.dtype(), vec2.dtype()));
  require(is_floating(dtype) || !(beta.is_floating() || alpha.is_floating()),
          "addr: beta and alpha must not be floating point numbers for {} tensors", dtype);
  require(dtype == DType::kBool || !(beta.is_bool() || alpha.is_bool()),
          "addr: beta and alpha can be bools only for bool tensors, got {}", dtype);
  const Tensor term = outer(widened(convert(vec1, dtype)), vec2);
  return convert(weighted_sum("addr", input, term, beta, alpha), dtype);
}

Tensor outer_composite(const Tensor& input, const Tensor& vec2) {
  require_rank("outer", input, 1);
  require_rank("outer", vec2, 1);
  return unsqueeze(input, 1) * vec2;
}

Tensor vecdot_composite(const Tensor& x, const Tensor& y, int64_t dim) {
  const DType dtype = same_dtype("vecdot", x, y);
  if (x.rank() == 1 && same_shape(x.shape(), y.shape()) && (dim == 0 || dim == -1)) return matmul(x, y);
  return convert(sum(widened(x) * widened(y), {dim}), dtype);
}

TensorSpec cross_shape(const Tensor& input, const Tensor& other, int64_t dim) {
  require(input.rank() == other.rank(), "cross: inputs must have the same number of dimensions, got {} and {}",
          input.shape(), other.shape());
  const int64_t axis = wrap_existing_dim("cross", dim, input);
  require(input.size(axis) == 3 && other.size(axis) == 3,
          "cross: inputs dimension {} must have length 3, got {} and {}", dim, input.size(axis), other.size(axis));
  TensorSpec spec{Shape(input.shape()), same_dtype("cross", input, other)};
  broadcast_with("cross", spec.shape, other.shape());
  return spec;
}

Tensor cross_composite(const Tensor& input, const Tensor& other, int64_t dim) {
  const std::vector<Tensor> a = unbind(input, dim);
  const std::vector<Tensor> b = unbind(other, dim);
  return stack({a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}, dim);
}

Tensor cross_along_first_composite(const Tensor& input, const Tensor& other, std::optional<int64_t> dim) {
  if (dim) return cross(input, other, *dim);
  const IntList shape = input.shape();
  const auto found = std::ranges::find(shape, 3);
  require(found != shape.end(), "cross: no dimension of size 3 in an input of shape {}", shape);
  return cross(input, other, found - shape.begin());
}

Tensor kron_composite(const Tensor& input, const Tensor& other) {
  const int64_t rank = std::max(input.rank(), other.rank());
  const Tensor blocks =
      interleaved(input, rank, /*comes_first=*/true) * interleaved(other, rank, /*comes_first=*/false);
  Shape shape;
  for (int64_t dim = 0; dim < rank; ++dim) shape.push_back(blocks.size(2 * dim) * blocks.size(2 * dim + 1));
  return reshape(blocks, shape);
}

Tensor bilinear_composite(const Tensor& input1, const Tensor& input2, const Tensor& weight, const Tensor& bias) {
  require(input1.rank() > 0 && input1.rank() == input2.rank() &&
              same_shape(input1.shape().first(input1.rank() - 1), input2.shape().first(input2.rank() - 1)),
          "bilinear: the inputs may differ only in their last size, got {} and {}", input1.shape(), input2.shape());
  require(weight.rank() == 3 && weight.size(1) == input1.shape().back() && weight.size(2) == input2.shape().back(),
          "bilinear: the weight must have the shape [out_features, {}, {}], got {}", input1.shape().back(),
          input2.shape().back(), weight.shape());
  same_dtype("bilinear", input1, input2);
  const DType dtype = same_dtype("bilinear", input1, weight);
  if (bias.defined()) {
    require(same_shape(bias.shape(), {weight.size(0)}), "bilinear: the bias must have the shape [{}], got {}",
            weight.size(0), bias.shape());
    same_dtype("bilinear", input1, bias);
  }
  Shape shape(input1.shape());
  shape.back() = weight.size(0);
  shape.push_back(weight.size(1));
  const Tensor matrices = view(linear(widened(input2), _rows(widened(weight))), shape);
  const Tensor forms = select(matmul(matrices, unsqueeze(widened(input1), -1)), -1, 0);
  return convert(bias.defined() ? forms + bias : forms, dtype);
}

}  // namespace eagerly::ops
