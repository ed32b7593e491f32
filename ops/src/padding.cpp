#include "eagerly/ops/families/padding.h"

#include <algorithm>

#include "checks.h"
#include "eagerly/ops/families/indexing.h"

namespace eagerly::ops {
namespace {

constexpr int64_t kLargestAmount = int64_t{1} << 60;

// How one dimension is padded.
struct Margins {
  int64_t dim;
  int64_t length;
  int64_t before;
  int64_t after;

  int64_t padded() const { return length + before + after; }
  int64_t first_kept() const { return std::max<int64_t>(-before, 0); }
  int64_t kept() const { return length - first_kept() + std::min<int64_t>(after, 0); }
};

SmallVector<Margins, 3> margins_of(IntList shape, IntList amounts) {
  require(amounts.size() % 2 == 0, "pad: Padding length must be divisible by 2, got {}", amounts);
  require(amounts.size() / 2 <= shape.size(), "pad: the padding {} is for more dimensions than the shape {} has",
          amounts, shape);
  SmallVector<Margins, 3> all;
  for (int64_t pair = 0; pair < std::ssize(amounts) / 2; ++pair) {
    const int64_t dim = std::ssize(shape) - 1 - pair;
    all.push_back({dim, shape[dim], amounts[2 * pair], amounts[2 * pair + 1]});
    for (const int64_t amount : {shape[dim], amounts[2 * pair], amounts[2 * pair + 1]}) {
      require(amount > -kLargestAmount && amount < kLargestAmount, "pad: the size of {} padded by {} overflows", shape,
              amounts);
    }
  }
  return all;
}

void require_pad_mode(std::string_view mode) {
  if (mode != "constant" && mode != "reflect" && mode != "replicate" && mode != "circular") {
    fail(ErrorKind::kNotImplemented,
         "pad: Unrecognised padding mode '{}'; use 'constant', 'reflect', 'replicate' or 'circular'", mode);
  }
}

Shape shape_after_padding(IntList shape, IntList amounts, std::string_view mode) {
  require_pad_mode(mode);
  Shape padded(shape);
  for (const Margins& margins : margins_of(shape, amounts)) {
    const int64_t widest = std::max(margins.before, margins.after);
    const bool crops_first = mode == "constant" || mode == "circular";
    require(crops_first ? margins.kept() >= 0 : margins.length > 0 && margins.padded() > 0,
            "pad: the shape {} is too small for the padding {}", shape, amounts);
    require(mode != "reflect" || widest < margins.length,
            "pad: Padding size should be less than the input's size to reflect it, got {} for the shape {}", amounts,
            shape);
    require(mode != "circular" || widest <= margins.kept(),
            "pad: the padding {} wraps around the shape {} more than once", amounts, shape);
    padded[margins.dim] = margins.padded();
  }
  return padded;
}

// Where each element of a padded dimension comes from.
Tensor pad_sources(const Margins& margins, std::string_view mode, Device device) {
  const Tensor positions = arange_from(-margins.before, margins.length + margins.after, 1, DType::kInt64, device);
  const int64_t last = margins.length - 1;
  if (mode == "replicate") return clamp(positions, 0, last);
  if (mode == "reflect") return -abs(abs(positions) - last) + last;
  return remainder(positions - margins.first_kept(), margins.kept()) + margins.first_kept();
}

}  // namespace

Tensor pad_composite(const Tensor& input, IntList pad, std::string_view mode, std::optional<Scalar> value) {
  if (mode != "constant") {
    require_pad_mode(mode);
    const int64_t axes = std::ssize(margins_of(input.shape(), pad));
    require(!value || value->real() == 0, "pad: Padding mode \"{}\" doesn't take in value argument", mode);
    if (axes < 1 || axes > 3 || input.rank() <= axes || input.rank() > axes + 2) {
      fail(ErrorKind::kNotImplemented,
           "pad: the mode '{}' pads 1 to 3 dimensions that follow 1 or 2 others, got the padding {} for the shape {}",
           mode, pad, input.shape());
    }
  }
  return _pad(input, pad, mode, value.value_or(0));
}

TensorSpec any_pad_shape(const Tensor& input, IntList pad, std::string_view mode, Scalar value) {
  require_fits("pad", value, input.dtype());
  return {shape_after_padding(input.shape(), pad, mode), input.dtype()};
}

Tensor any_pad_composite(const Tensor& input, IntList pad, std::string_view mode, Scalar value) {
  Tensor source = input;
  if (mode != "constant") {
    for (const Margins& margins : margins_of(input.shape(), pad)) {
      source = _take(source, margins.dim, pad_sources(margins, mode, input.device()));
    }
    return source;
  }
  Tensor padded = new_full(input, shape_after_padding(input.shape(), pad, mode), value);
  Tensor middle = padded;
  for (const Margins& margins : margins_of(input.shape(), pad)) {
    source = narrow(source, margins.dim, margins.first_kept(), margins.kept());
    middle = narrow(middle, margins.dim, std::max<int64_t>(margins.before, 0), margins.kept());
  }
  copy_(middle, source);
  return padded;
}

TensorSpec pad_backward_shape(const Tensor& upstream, IntList size, IntList pad, std::string_view mode) {
  require(same_shape(upstream.shape(), shape_after_padding(size, pad, mode)),
          "pad backward: the gradient {} is not the shape {} padded by {}", upstream.shape(), size, pad);
  return {Shape(size), upstream.dtype()};
}

Tensor pad_backward_composite(const Tensor& upstream, IntList size, IntList pad, std::string_view mode) {
  if (upstream.numel() == 0) return new_zeros(upstream, size);
  if (mode == "constant") {
    Shape opposite(pad);
    for (int64_t& amount : opposite) amount = -amount;
    return _pad(upstream, opposite, mode, 0);
  }
  Tensor total = upstream;
  Shape shape(upstream.shape());
  for (const Margins& margins : margins_of(size, pad)) {
    shape[margins.dim] = margins.length;
    total = _take_backward(total, shape, margins.dim, pad_sources(margins, mode, upstream.device()));
  }
  return total;
}

}  // namespace eagerly::ops
