// Moving patches of images into channels or columns, and back.
#include "eagerly/ops/families/patches.h"

#include "eagerly/ops/families/padding.h"
#include "windows.h"

namespace eagerly::ops {
namespace {

Shape shape_of_columns(const char* op, IntList images, const Windows& windows) {
  require_windows(op, windows);
  require(std::ssize(images) == windows.axes() + 2, "{}: expected a batch with {} spatial dimensions, got the shape {}",
          op, windows.axes(), images);
  Shape whole(images.first(2));
  whole.append(windows.kernel);
  whole.append(windows.count);
  require_valid_sizes(whole);
  return {images[0], images[1] * product(windows.kernel), product(windows.count)};
}

// The pairs for `constant_pad_nd` after which every tap lies within the images, or those that undo that.
Shape margins_for(IntList images, const Windows& windows, int64_t direction) {
  Shape margins;
  for (int64_t axis = windows.axes() - 1; axis >= 0; --axis) {
    const int64_t end = (windows.count[axis] - 1) * windows.stride[axis] + windows.extent(axis) - windows.padding[axis];
    margins.push_back(direction * windows.padding[axis]);
    margins.push_back(direction * std::max<int64_t>(end - images[2 + axis], 0));
  }
  return margins;
}

// What one tap reads of padded images along `dim`, over all windows.
Tensor under_tap(const Tensor& padded, int64_t dim, const Windows& windows, int64_t axis, int64_t tap) {
  const int64_t start = tap * windows.dilation[axis];
  return slice(padded, dim, start, start + (windows.count[axis] - 1) * windows.stride[axis] + 1, windows.stride[axis]);
}

// Reorders `input`, seen as planes of the shape `parts`.
Tensor regrouped(const Tensor& input, IntList parts, IntList order, IntList shape) {
  return view(_to_copy(permute(reshape(input, parts), order), std::nullopt, std::nullopt, "contiguous_format"), shape);
}

void require_shuffle_factor(const char* op, const Tensor& input, int64_t factor) {
  require(input.rank() >= 3, "{}: expected at least 3 dimensions, got the shape {}", op, input.shape());
  require(factor > 0 && factor < int64_t{1} << 31, "{}: the factor must be positive and below 2^31, got {}", op,
          factor);
}

}  // namespace

Tensor unfold_images_composite(const Tensor& input, IntList kernel_size, IntList dilation, IntList padding,
                               IntList stride) {
  require_pixels("unfold", input, 2);
  const Shape kernel = per_axis("unfold", "kernel_size", kernel_size, 2);
  const Shape strides = per_axis("unfold", "stride", stride, 2);
  const Shape pads = per_axis("unfold", "padding", padding, 2);
  const Shape dilations = per_axis("unfold", "dilation", dilation, 2);
  const Shape count = count_windows("unfold", input.shape().last(2), {{}, kernel, strides, pads, dilations});
  if (input.rank() == 4) return _im2col(input, count, kernel, strides, pads, dilations);
  return squeeze(_im2col(unsqueeze(input, 0), count, kernel, strides, pads, dilations), IntList{0});
}

Tensor fold_images_composite(const Tensor& input, IntList output_size, IntList kernel_size, IntList dilation,
                             IntList padding, IntList stride) {
  require_pixels("fold", input, 1);
  const Shape lengths = per_axis("fold", "output_size", output_size, 2);
  const Shape kernel = per_axis("fold", "kernel_size", kernel_size, 2);
  const Shape strides = per_axis("fold", "stride", stride, 2);
  const Shape pads = per_axis("fold", "padding", padding, 2);
  const Shape dilations = per_axis("fold", "dilation", dilation, 2);
  const Shape count = count_windows("fold", lengths, {{}, kernel, strides, pads, dilations});
  const Tensor batch = input.rank() == 3 ? input : unsqueeze(input, 0);
  require(batch.size(1) % product(kernel) == 0, "fold: the {} rows must be divisible by the size of the kernel {}",
          batch.size(1), kernel);
  const Shape size{batch.size(0), batch.size(1) / product(kernel), lengths[0], lengths[1]};
  const Tensor images = _col2im(batch, size, count, kernel, strides, pads, dilations);
  return input.rank() == 3 ? images : squeeze(images, IntList{0});
}

TensorSpec im2col_shape(const Tensor& input, IntList count, IntList kernel_size, IntList stride, IntList padding,
                        IntList dilation) {
  return {shape_of_columns("unfold", input.shape(), {count, kernel_size, stride, padding, dilation}), input.dtype()};
}

Tensor im2col_composite(const Tensor& input, IntList count, IntList kernel_size, IntList stride, IntList padding,
                        IntList dilation) {
  const Windows windows{count, kernel_size, stride, padding, dilation};
  Tensor columns = constant_pad_nd(input, margins_for(input.shape(), windows, 1));
  // Each axis adds its taps after those of the earlier ones.
  for (int64_t axis = 0; axis < windows.axes(); ++axis) {
    std::vector<Tensor> taps;
    taps.reserve(kernel_size[axis]);
    for (int64_t tap = 0; tap < kernel_size[axis]; ++tap) {
      taps.push_back(under_tap(columns, axis - windows.axes(), windows, axis, tap));
    }
    columns = stack(taps, 2 + axis);
  }
  return reshape(columns, shape_of_columns("unfold", input.shape(), windows));
}

TensorSpec col2im_shape(const Tensor& input, IntList size, IntList count, IntList kernel_size, IntList stride,
                        IntList padding, IntList dilation) {
  const Shape columns = shape_of_columns("fold", size, {count, kernel_size, stride, padding, dilation});
  require(same_shape(input.shape(), columns), "fold: {} windows of the size {} need an input of the shape {}, got {}",
          count, kernel_size, columns, input.shape());
  return {Shape(size), input.dtype()};
}

Tensor col2im_composite(const Tensor& input, IntList size, IntList count, IntList kernel_size, IntList stride,
                        IntList padding, IntList dilation) {
  if (input.numel() == 0) return new_zeros(input, size);
  const Windows windows{count, kernel_size, stride, padding, dilation};
  const Shape margins = margins_for(size, windows, -1);
  Shape shape(size.first(2));
  shape.append(kernel_size);
  shape.append(count);
  Tensor columns = reshape(input, shape);
  for (int64_t axis = 0; axis < windows.axes(); ++axis) {
    const int64_t back = windows.axes() - 1 - axis;
    Shape summed(select(columns, 2, 0).shape());
    summed[summed.size() - 1 - back] = size[2 + axis] - margins[2 * back] - margins[2 * back + 1];
    const Tensor total = new_zeros(input, summed);
    for (int64_t tap = 0; tap < kernel_size[axis]; ++tap) {
      add_(under_tap(total, -1 - back, windows, axis, tap), select(columns, 2, tap));
    }
    columns = total;
  }
  return constant_pad_nd(columns, margins);
}

Tensor pixel_shuffle_composite(const Tensor& input, int64_t upscale_factor) {
  require_shuffle_factor("pixel_shuffle", input, upscale_factor);
  const IntList image = input.shape().last(3);
  const int64_t side = upscale_factor;
  require(image[0] % (side * side) == 0, "pixel_shuffle: the {} channels must be divisible by the square of {}",
          image[0], side);
  const int64_t channels = image[0] / (side * side);
  const Shape parts{product(input.shape().first(input.rank() - 3)) * channels, side, side, image[1], image[2]};
  require_valid_sizes(parts);
  return regrouped(input, parts, {0, 3, 1, 4, 2},
                   with_last_sizes(input.shape(), {channels, image[1] * side, image[2] * side}));
}

Tensor pixel_unshuffle_composite(const Tensor& input, int64_t downscale_factor) {
  require_shuffle_factor("pixel_unshuffle", input, downscale_factor);
  const IntList image = input.shape().last(3);
  const int64_t side = downscale_factor;
  require(image[1] % side == 0 && image[2] % side == 0,
          "pixel_unshuffle: the height {} and the width {} must be divisible by {}", image[1], image[2], side);
  require_valid_sizes({image[0], side, side});
  const Shape parts{product(input.shape().first(input.rank() - 2)), image[1] / side, side, image[2] / side, side};
  return regrouped(input, parts, {0, 2, 4, 1, 3},
                   with_last_sizes(input.shape(), {image[0] * side * side, parts[1], parts[3]}));
}

Tensor channel_shuffle_composite(const Tensor& input, int64_t groups) {
  require_shuffle_factor("channel_shuffle", input, groups);
  require(input.size(1) % groups == 0, "channel_shuffle: the {} channels must be divisible by the {} groups",
          input.size(1), groups);
  return regrouped(input, {input.size(0), groups, input.size(1) / groups, product(input.shape().subspan(2))},
                   {0, 2, 1, 3}, input.shape());
}

}  // namespace eagerly::ops
