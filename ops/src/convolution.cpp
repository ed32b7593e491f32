// Convolutions. The public ones work out a shape, and three hidden ops, each a gradient of the others, do the rest.
#include "eagerly/ops/families/convolution.h"

#include "eagerly/ops/families/matmul.h"
#include "eagerly/ops/families/patches.h"
#include "windows.h"

namespace eagerly::ops {
namespace {

// What all the public convolutions are given, after the checks that their shapes rest on.
struct Request {
  Request(const char* name, int64_t axis_count, const Tensor& images, const Tensor& filters, const Tensor& offsets,
          IntList given_stride, IntList given_dilation, int64_t group_count)
      : op(name),
        axes(axis_count),
        input(images),
        weight(filters),
        bias(offsets),
        stride(per_axis(op, "stride", given_stride, axes)),
        dilation(per_axis(op, "dilation", given_dilation, axes)),
        groups(group_count) {
    require_images(op, input, axes);
    require(weight.rank() == axes + 2, "{}: expected a {}-D weight, got the shape {}", op, axes + 2, weight.shape());
    require(groups > 0, "{}: non-positive groups is not supported, got {}", op, groups);
    require(weight.size(0) >= groups, "{}: Given groups={}, expected weight to be at least {} at dimension 0, got {}",
            op, groups, groups, weight.shape());
    require(product(lengths()) > 0 || product(input.shape().first(input.rank() - axes)) == 0,
            "{}: only the batch and the channels may be empty, got the shape {}", op, input.shape());
  }

  IntList lengths() const { return input.shape().last(axes); }
  Windows windows(IntList padding) const { return {lengths(), weight.shape().last(axes), stride, padding, dilation}; }

  // Runs one of the hidden ops, which take batches only.
  template <typename Op>
  Tensor run(Op hidden, int64_t channels, IntList sizes, IntList padding) const {
    const bool is_batch = input.rank() == axes + 2;
    Shape size{is_batch ? input.size(0) : 1, channels};
    size.append(sizes);
    if (is_batch) return hidden(input, weight, bias, size, stride, padding, dilation, groups);
    return squeeze(hidden(unsqueeze(input, 0), weight, bias, size, stride, padding, dilation, groups), IntList{0});
  }

  const char* op;
  int64_t axes;
  const Tensor& input;
  const Tensor& weight;
  const Tensor& bias;
  Shape stride;
  Shape dilation;
  int64_t groups;
};

Tensor convolved(const Request& request, IntList given_padding) {
  const Shape padding = per_axis(request.op, "padding", given_padding, request.axes);
  const Shape count = count_windows(request.op, request.lengths(), request.windows(padding));
  return request.run(_conv, request.weight.size(0), count, padding);
}

Tensor convolved_by_name(const Request& request, std::string_view name) {
  if (name == "valid") return convolved(request, {0});
  require(name == "same", "{}: Invalid padding string '{}'; use 'valid' or 'same'", request.op, name);
  Shape padding(request.axes, 0);
  const Windows windows = request.windows(padding);
  require_windows(request.op, windows);
  for (int64_t axis = 0; axis < request.axes; ++axis) {
    require(request.stride[axis] == 1, "{}: padding='same' is not supported for strided convolutions", request.op);
    padding[axis] = (windows.extent(axis) - 1) / 2;
  }
  return request.run(_conv, request.weight.size(0), request.lengths(), padding);
}

Tensor convolved_back(const Request& request, IntList given_padding, IntList output_padding) {
  const Shape padding = per_axis(request.op, "padding", given_padding, request.axes);
  const Shape extra = per_axis(request.op, "output_padding", output_padding, request.axes);
  const Windows windows = request.windows(padding);
  require_windows(request.op, windows);
  Shape sizes;
  for (int64_t axis = 0; axis < request.axes; ++axis) {
    require(extra[axis] >= 0 && extra[axis] < std::max(request.stride[axis], request.dilation[axis]),
            "{}: output padding must be non-negative and smaller than either stride or dilation, got {} for {} and {}",
            request.op, extra, request.stride, request.dilation);
    sizes.push_back((windows.count[axis] - 1) * request.stride[axis] + windows.extent(axis) - 2 * padding[axis] +
                    extra[axis]);
    require(sizes.back() > 0, "{}: Output size is too small: the padding {} leaves nothing of the input {}", request.op,
            padding, request.lengths());
  }
  // The weight has at least `groups` rows, so this is within its size.
  return request.run(_conv_transpose, request.weight.size(1) * request.groups, sizes, padding);
}

// `images` and `features` are the shapes of the input and the result of `_conv`.
void require_convolvable(const char* op, IntList images, IntList weight, IntList features, IntList stride,
                         IntList padding, IntList dilation, int64_t groups) {
  require(images.size() > 2 && weight.size() == images.size() && features.size() == images.size() &&
              images[0] == features[0],
          "{}: the shapes {}, {} and {} must have one rank above 2, and the same batch", op, images, weight, features);
  require(groups > 0 && weight[0] % groups == 0,
          "{}: Given groups={}, expected weight to be divisible by it at dimension 0, got the shape {}", op, groups,
          weight);
  require(images[1] % groups == 0 && images[1] / groups == weight[1] && features[1] == weight[0],
          "{}: the channels do not match: with groups={}, a weight of shape {} cannot connect {} channels to {}", op,
          groups, weight, images[1], features[1]);
  require_windows(op, {features.subspan(2), weight.subspan(2), stride, padding, dilation});
}

TensorSpec biased_result(const char* op, const Tensor& input, const Tensor& weight, const Tensor& bias, IntList size) {
  if (bias.defined()) {
    require(same_shape(bias.shape(), {size[1]}), "{}: the bias must have the shape [{}], got {}", op, size[1],
            bias.shape());
    same_dtype(op, input, bias);
  }
  return {Shape(size), same_dtype(op, input, weight)};
}

Tensor plus_channel_bias(const Tensor& images, const Tensor& bias) {
  if (!bias.defined()) return images;
  Shape shape(images.rank() - 1, 1);
  shape[0] = bias.size(0);
  return images + reshape(bias, shape);
}

// One matrix for each group, with a filter in each row.
Tensor filter_matrices(const Tensor& weight, int64_t groups) {
  return reshape(weight, {groups, weight.size(0) / groups, product(weight.shape().subspan(1))});
}

// One matrix for each image and group, with a position in each column.
Tensor channel_matrices(const Tensor& images, int64_t groups) {
  return reshape(images, {images.size(0), groups, images.size(1) / groups, product(images.shape().subspan(2))});
}

}  // namespace

Tensor conv1d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride, IntList padding,
                        IntList dilation, int64_t groups) {
  return convolved({"conv1d", 1, input, weight, bias, stride, dilation, groups}, padding);
}

Tensor conv1d_named_padding_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride,
                                      std::string_view padding, IntList dilation, int64_t groups) {
  return convolved_by_name({"conv1d", 1, input, weight, bias, stride, dilation, groups}, padding);
}

Tensor conv_transpose1d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride,
                                  IntList padding, IntList output_padding, int64_t groups, IntList dilation) {
  return convolved_back({"conv_transpose1d", 1, input, weight, bias, stride, dilation, groups}, padding,
                        output_padding);
}

Tensor conv2d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride, IntList padding,
                        IntList dilation, int64_t groups) {
  return convolved({"conv2d", 2, input, weight, bias, stride, dilation, groups}, padding);
}

Tensor conv2d_named_padding_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride,
                                      std::string_view padding, IntList dilation, int64_t groups) {
  return convolved_by_name({"conv2d", 2, input, weight, bias, stride, dilation, groups}, padding);
}

Tensor conv_transpose2d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride,
                                  IntList padding, IntList output_padding, int64_t groups, IntList dilation) {
  return convolved_back({"conv_transpose2d", 2, input, weight, bias, stride, dilation, groups}, padding,
                        output_padding);
}

Tensor conv3d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride, IntList padding,
                        IntList dilation, int64_t groups) {
  return convolved({"conv3d", 3, input, weight, bias, stride, dilation, groups}, padding);
}

Tensor conv3d_named_padding_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride,
                                      std::string_view padding, IntList dilation, int64_t groups) {
  return convolved_by_name({"conv3d", 3, input, weight, bias, stride, dilation, groups}, padding);
}

Tensor conv_transpose3d_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride,
                                  IntList padding, IntList output_padding, int64_t groups, IntList dilation) {
  return convolved_back({"conv_transpose3d", 3, input, weight, bias, stride, dilation, groups}, padding,
                        output_padding);
}

Tensor convolution_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList stride,
                             IntList padding, IntList dilation, bool transposed, IntList output_padding,
                             int64_t groups) {
  require(weight.rank() >= 3 && input.rank() == weight.rank(),
          "convolution: the input {} and the weight {} must have one rank above 2", input.shape(), weight.shape());
  const Request request("convolution", weight.rank() - 2, input, weight, bias, stride, dilation, groups);
  return transposed ? convolved_back(request, padding, output_padding) : convolved(request, padding);
}

TensorSpec conv_shape(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList size, IntList stride,
                      IntList padding, IntList dilation, int64_t groups) {
  require_convolvable("conv", input.shape(), weight.shape(), size, stride, padding, dilation, groups);
  return biased_result("conv", input, weight, bias, size);
}

Tensor conv_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList size, IntList stride,
                      IntList padding, IntList dilation, int64_t groups) {
  const Tensor columns = _im2col(input, size.subspan(2), weight.shape().subspan(2), stride, padding, dilation);
  return plus_channel_bias(view(matmul(filter_matrices(weight, groups), channel_matrices(columns, groups)), size),
                           bias);
}

TensorSpec conv_transpose_shape(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList size,
                                IntList stride, IntList padding, IntList dilation, int64_t groups) {
  require_convolvable("conv_transpose", size, weight.shape(), input.shape(), stride, padding, dilation, groups);
  return biased_result("conv_transpose", input, weight, bias, size);
}

Tensor conv_transpose_composite(const Tensor& input, const Tensor& weight, const Tensor& bias, IntList size,
                                IntList stride, IntList padding, IntList dilation, int64_t groups) {
  const Tensor grouped = matmul(transpose(filter_matrices(weight, groups), 1, 2), channel_matrices(input, groups));
  const Tensor columns = view(grouped, {size[0], groups * grouped.size(2), grouped.size(3)});
  return plus_channel_bias(
      _col2im(columns, size, input.shape().subspan(2), weight.shape().subspan(2), stride, padding, dilation), bias);
}

TensorSpec conv_weight_shape(const Tensor& upstream, const Tensor& input, IntList size, IntList stride, IntList padding,
                             IntList dilation, int64_t groups) {
  require_convolvable("conv backward", input.shape(), size, upstream.shape(), stride, padding, dilation, groups);
  return {Shape(size), same_dtype("conv backward", upstream, input)};
}

Tensor conv_weight_composite(const Tensor& upstream, const Tensor& input, IntList size, IntList stride, IntList padding,
                             IntList dilation, int64_t groups) {
  const Tensor columns = _im2col(input, upstream.shape().subspan(2), size.subspan(2), stride, padding, dilation);
  // With the batch beside the positions, one product sums over both.
  const Tensor left = flatten(permute(channel_matrices(upstream, groups), {1, 2, 0, 3}), 2);
  const Tensor right = flatten(permute(channel_matrices(columns, groups), {1, 2, 0, 3}), 2);
  return view(bmm(left, transpose(right, 1, 2)), size);
}

Tensor sum_per_channel_composite(const Tensor& input) {
  Shape dims{0};
  for (int64_t dim = 2; dim < input.rank(); ++dim) dims.push_back(dim);
  return sum(input, dims);
}

}  // namespace eagerly::ops
