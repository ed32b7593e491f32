// Sampling images at arbitrary points, whose coordinates run from -1 to 1 and name the last dimension first.
#include "eagerly/ops/families/grid.h"

#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/matmul.h"
#include "eagerly/ops/families/rounding.h"
#include "windows.h"

namespace eagerly::ops {
namespace {

enum Interpolation : int64_t { kBilinear, kNearest, kBicubic };
enum Outside : int64_t { kZeros, kBorder, kReflection };

// Of the shape (batch, taps, points).
struct Taps {
  Tensor positions;  // 0 where the tap is outside
  Tensor is_inside;
  Tensor weights;
};

// Unlike `clamp`, this takes NaN to the edge too.
Tensor clipped_to(const Tensor& x, int64_t length) {
  return where(gt(x, 0), where(lt(x, length - 1), x, length - 1), 0);
}

Tensor brought_inside(const Tensor& x, int64_t length, int64_t padding_mode, bool align_corners) {
  if (padding_mode == kZeros) return x;
  const auto span = static_cast<double>(align_corners ? length - 1 : length);
  if (padding_mode == kBorder || span == 0) return clipped_to(x, length);
  const double edge = align_corners ? 0 : -0.5;
  const Tensor phase = remainder(abs(x - edge), 2 * span);
  return clipped_to(where(gt(phase, span), -phase + 2 * span, phase) + edge, length);
}

// Keys' kernel with the slope -0.75, for the four taps around a point that lies `t` past the second.
Tensor cubic_taps(const Tensor& t) {
  const auto inner = [](const Tensor& x) { return (x * 1.25 - 2.25) * square(x) + 1; };
  const Tensor rest = -t + 1;
  return cat({t * square(rest) * -0.75, inner(t), inner(rest), rest * square(t) * -0.75}, 1);
}

// `coordinates` has the shape (batch, 1, points).
Taps taps_along(const Tensor& coordinates, int64_t length, int64_t mode, int64_t padding_mode, bool align_corners) {
  const double half = static_cast<double>(align_corners ? length - 1 : length) / 2;
  Tensor x = (coordinates + 1) * half - (align_corners ? 0 : 0.5);
  if (mode != kBicubic) x = brought_inside(x, length, padding_mode, align_corners);
  const Tensor below = detach(floor(x));
  Tensor places;
  Tensor weights;
  if (mode == kNearest) {
    places = round(detach(x));
    // One, with a gradient of zero rather than none.
    weights = where(zeros_like(x, DType::kBool), x, 1);
  } else if (mode == kBilinear) {
    places = cat({below, below + 1}, 1);
    weights = cat({below + 1 - x, x - below}, 1);
  } else {
    places = brought_inside(cat({below - 1, below, below + 1, below + 2}, 1), length, padding_mode, align_corners);
    weights = cubic_taps(x - below);
  }
  const Tensor is_inside = logical_and(ge(places, 0), lt(places, length));
  return {convert(where(is_inside, places, 0), DType::kInt64), is_inside, weights};
}

// Every pair of a tap of the earlier axes and one of the next, which has `length` elements.
Taps paired_taps(const Taps& earlier, const Taps& next, int64_t length) {
  const auto outer = [](const Tensor& taps) { return unsqueeze(taps, 2); };
  const auto inner = [](const Tensor& taps) { return unsqueeze(taps, 1); };
  return {flatten(outer(earlier.positions) * length + inner(next.positions), 1, 2),
          flatten(logical_and(outer(earlier.is_inside), inner(next.is_inside)), 1, 2),
          flatten(outer(earlier.weights) * inner(next.weights), 1, 2)};
}

}  // namespace

TensorSpec grid_sampler_shape(const Tensor& input, const Tensor& grid, int64_t interpolation_mode, int64_t padding_mode,
                              bool /*align_corners*/) {
  const int64_t axes = input.rank() - 2;
  require((axes == 2 || axes == 3) && grid.rank() == input.rank() && grid.size(0) == input.size(0) &&
              grid.size(axes + 1) == axes,
          "grid_sample: expected a 4-D or 5-D input, and a grid of the same rank and batch that ends in a coordinate "
          "for each spatial dimension; got {} and {}",
          input.shape(), grid.shape());
  require(product(input.shape().last(axes)) > 0, "grid_sample: expected non-empty spatial dimensions, got the shape {}",
          input.shape());
  require(interpolation_mode >= kBilinear && interpolation_mode <= kBicubic && padding_mode >= kZeros &&
              padding_mode <= kReflection,
          "grid_sample: the modes must be 0, 1 or 2, got {} and {}", interpolation_mode, padding_mode);
  return {with_last_sizes(input.shape(), grid.shape().subspan(1, axes)), same_dtype("grid_sample", input, grid)};
}

Tensor grid_sampler_composite(const Tensor& input, const Tensor& grid, int64_t interpolation_mode, int64_t padding_mode,
                              bool align_corners) {
  const int64_t axes = input.rank() - 2;
  const IntList sizes = grid.shape().subspan(1, axes);
  const Tensor points = reshape(grid, {grid.size(0), 1, product(sizes), axes});
  Taps taps;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t length = input.size(2 + axis);
    const Taps own =
        taps_along(select(points, 3, axes - 1 - axis), length, interpolation_mode, padding_mode, align_corners);
    taps = axis == 0 ? own : paired_taps(taps, own, length);
  }
  const Tensor index = expand(unsqueeze(flatten(taps.positions, 1), 1), {-1, input.size(1), -1});
  const Tensor values =
      view(gather(flatten(input, 2), 2, index), {input.size(0), input.size(1), taps.positions.size(1), product(sizes)});
  const Tensor terms = where(unsqueeze(taps.is_inside, 1), values, 0) * unsqueeze(taps.weights, 1);
  return reshape(sum(terms, {2}), with_last_sizes(input.shape(), sizes));
}

Tensor affine_grid_composite(const Tensor& theta, IntList size, bool align_corners) {
  const int64_t axes = std::ssize(size) - 2;
  require(
      (axes == 2 || axes == 3) && same_shape(theta.shape(), {size[0], axes, axes + 1}),
      "affine_grid: expected a size of 4 or 5 dimensions and a 2 by 3 or 3 by 4 matrix for each image, got {} and {}",
      size, theta.shape());
  const Tensor ones = new_ones(theta, size.last(axes));
  std::vector<Tensor> coordinates;
  for (int64_t axis = axes - 1; axis >= 0; --axis) {
    const int64_t length = size[2 + axis];
    Shape along(axes - axis, 1);
    along[0] = length;
    const Tensor steps = arange_from(1 - length, length, 2, theta.dtype(), theta.device());
    coordinates.push_back(
        expand_as(view(steps / std::max<int64_t>(align_corners ? length - 1 : length, 1), along), ones));
  }
  coordinates.push_back(ones);
  Shape shape{size[0]};
  shape.append(ones.shape());
  shape.push_back(axes);
  return view(matmul(_rows(stack(coordinates, -1)), transpose(theta, 1, 2)), shape);
}

}  // namespace eagerly::ops
