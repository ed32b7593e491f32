// The public pooling ops, which work out how many windows there are.
#include "eagerly/ops/families/pooling.h"

#include "eagerly/ops/families/scatter.h"
#include "windows.h"

namespace eagerly::ops {
namespace {

class Pool {
 public:
  Pool(const char* op, int64_t axes, const Tensor& input, IntList kernel_size, std::optional<IntList> stride,
       IntList padding, IntList dilation, bool ceil_mode)
      : input_(input),
        kernel_(per_axis(op, "kernel_size", kernel_size, axes)),
        stride_(stride && !stride->empty() ? per_axis(op, "stride", *stride, axes) : kernel_),
        padding_(per_axis(op, "padding", padding, axes)),
        dilation_(per_axis(op, "dilation", dilation, axes)) {
    require_pixels(op, input, axes);
    count_ = count_windows(op, input.shape().last(axes), {{}, kernel_, stride_, padding_, dilation_}, ceil_mode);
    for (int64_t axis = 0; axis < axes; ++axis) {
      require(padding_[axis] <= kernel_[axis] / 2, "{}: pad should be at most half of kernel size, got {} for {}", op,
              padding_, kernel_);
    }
  }

  template <typename Op>
  auto run(Op hidden) const {
    return hidden(input_, count_, kernel_, stride_, padding_, dilation_);
  }

  Tensor average(bool count_include_pad, std::optional<int64_t> divisor) const {
    return _avg_pool(input_, count_, kernel_, stride_, padding_, count_include_pad, divisor);
  }

 private:
  const Tensor& input_;
  Shape kernel_;
  Shape stride_;
  Shape padding_;
  Shape dilation_;
  Shape count_;
};

// PyTorch raises ValueError for the means, and RuntimeError for the maxima.
void require_adaptable(const char* op, ErrorKind kind, const Tensor& input, int64_t axes, IntList output_size) {
  if (axes < 1 || axes > 3 || std::ssize(output_size) != axes) {
    fail(kind, "{}{}d: output_size must have one size for each pooled dimension, got {}", op, axes, output_size);
  }
  if (input.rank() <= axes || product(input.shape().last(axes)) == 0) {
    fail(kind, "{}{}d: expected channels and {} dimensions that are not empty, got the shape {}", op, axes, axes,
         input.shape());
  }
  for (const int64_t size : output_size) {
    if (size < 0) fail(kind, "{}{}d: output_size must not be negative, got {}", op, axes, output_size);
  }
}

}  // namespace

Tensor max_pool1d_composite(const Tensor& input, IntList kernel_size, std::optional<IntList> stride, IntList padding,
                            IntList dilation, bool ceil_mode) {
  return Pool("max_pool1d", 1, input, kernel_size, stride, padding, dilation, ceil_mode).run(_max_pool_values);
}

std::array<Tensor, 2> max_pool1d_with_indices_composite(const Tensor& input, IntList kernel_size,
                                                        std::optional<IntList> stride, IntList padding,
                                                        IntList dilation, bool ceil_mode) {
  return Pool("max_pool1d", 1, input, kernel_size, stride, padding, dilation, ceil_mode).run(_max_pool);
}

Tensor avg_pool1d_composite(const Tensor& input, IntList kernel_size, std::optional<IntList> stride, IntList padding,
                            bool ceil_mode, bool count_include_pad) {
  return Pool("avg_pool1d", 1, input, kernel_size, stride, padding, {1}, ceil_mode)
      .average(count_include_pad, std::nullopt);
}

Tensor max_pool2d_composite(const Tensor& input, IntList kernel_size, std::optional<IntList> stride, IntList padding,
                            IntList dilation, bool ceil_mode) {
  return Pool("max_pool2d", 2, input, kernel_size, stride, padding, dilation, ceil_mode).run(_max_pool_values);
}

std::array<Tensor, 2> max_pool2d_with_indices_composite(const Tensor& input, IntList kernel_size,
                                                        std::optional<IntList> stride, IntList padding,
                                                        IntList dilation, bool ceil_mode) {
  return Pool("max_pool2d", 2, input, kernel_size, stride, padding, dilation, ceil_mode).run(_max_pool);
}

Tensor avg_pool2d_composite(const Tensor& input, IntList kernel_size, std::optional<IntList> stride, IntList padding,
                            bool ceil_mode, bool count_include_pad, std::optional<int64_t> divisor_override) {
  return Pool("avg_pool2d", 2, input, kernel_size, stride, padding, {1}, ceil_mode)
      .average(count_include_pad, divisor_override);
}

Tensor max_pool3d_composite(const Tensor& input, IntList kernel_size, std::optional<IntList> stride, IntList padding,
                            IntList dilation, bool ceil_mode) {
  return Pool("max_pool3d", 3, input, kernel_size, stride, padding, dilation, ceil_mode).run(_max_pool_values);
}

std::array<Tensor, 2> max_pool3d_with_indices_composite(const Tensor& input, IntList kernel_size,
                                                        std::optional<IntList> stride, IntList padding,
                                                        IntList dilation, bool ceil_mode) {
  return Pool("max_pool3d", 3, input, kernel_size, stride, padding, dilation, ceil_mode).run(_max_pool);
}

Tensor avg_pool3d_composite(const Tensor& input, IntList kernel_size, std::optional<IntList> stride, IntList padding,
                            bool ceil_mode, bool count_include_pad, std::optional<int64_t> divisor_override) {
  return Pool("avg_pool3d", 3, input, kernel_size, stride, padding, {1}, ceil_mode)
      .average(count_include_pad, divisor_override);
}

Tensor adaptive_avg_pool_composite(const Tensor& input, int64_t axes, IntList output_size) {
  require_adaptable("adaptive_avg_pool", ErrorKind::kValue, input, axes, output_size);
  if (same_shape(output_size, Shape(axes, 1))) return mean(input, IntList{-3, -2, -1}.last(axes), /*keepdim=*/true);
  return _avg_pool(input, output_size, {}, {}, {}, /*count_include_pad=*/false, std::nullopt);
}

std::array<Tensor, 2> adaptive_max_pool_composite(const Tensor& input, int64_t axes, IntList output_size) {
  require_adaptable("adaptive_max_pool", ErrorKind::kRuntime, input, axes, output_size);
  return _max_pool(input, output_size, {}, {}, {}, {});
}

Tensor max_unpool_composite(const Tensor& input, const Tensor& indices, IntList output_size) {
  const int64_t axes = std::ssize(output_size);
  require_pixels("max_unpool", input, axes);
  require(indices.dtype() == DType::kInt64, "max_unpool: elements in indices should be type int64, got {}",
          indices.dtype());
  require(same_shape(indices.shape(), input.shape()), "max_unpool: Expected shape of indices to be {}, got {}",
          input.shape(), indices.shape());
  const Shape shape = with_last_sizes(input.shape(), output_size);
  require_valid_sizes(shape);
  const Shape flat = with_flat_axes(input.shape(), axes);
  const Tensor blank = new_zeros(input, with_flat_axes(shape, axes));
  return view(scatter_(blank, -1, reshape(indices, flat), reshape(input, flat)), shape);
}

}  // namespace eagerly::ops
