// The weights of each mode of interpolation. Coordinates are as precise as the data, as they are in PyTorch.
#include "eagerly/ops/families/interpolation.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "spans.h"
#include "windows.h"

namespace eagerly::ops {
namespace {

enum class Mode : uint8_t { kNearest, kNearestExact, kLinear, kCubic, kLanczos, kArea, kEnlargedArea };

struct Method {
  Mode mode;
  bool align_corners;
  bool antialias;
};

// The spans of all axes are one list, whose length is an int32.
constexpr int64_t kLargestSize = int64_t{1} << 28;

Mode interpolation_mode(std::string_view name) {
  constexpr std::array kNames{"nearest", "nearest-exact", "linear", "cubic", "lanczos", "inter-area"};
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) fail(ErrorKind::kNotImplemented, "interpolate: there is no mode '{}'", name);
  return static_cast<Mode>(found - kNames.begin());
}

// Keys' cubic convolution kernel, whose slope at 1 is `slope`.
template <typename Real>
Real cubic_kernel(Real distance, Real slope) {
  if (distance <= 1) return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * slope : 0;
}

template <typename Real>
Real smoothing_kernel(Mode mode, Real distance) {
  if (mode == Mode::kLinear) return std::max<Real>(1 - distance, 0);
  if (mode == Mode::kCubic) return cubic_kernel<Real>(distance, -0.5);
  if (distance == 0 || distance >= 3) return distance == 0 ? 1 : 0;
  const Real angle = distance * std::numbers::pi_v<Real>;
  return 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle);
}

// The weights along one axis.
template <typename Real>
class Filter {
 public:
  Filter(Method method, int64_t length, int64_t size, double factor) : method_(method), length_(length) {
    exact_scale_ = factor > 0 ? 1 / factor : static_cast<double>(length) / static_cast<double>(size);
    if (method.align_corners) exact_scale_ = size > 1 ? (length - 1) / static_cast<double>(size - 1) : 0;
    scale_ = static_cast<Real>(exact_scale_);
    require(scale_ < 0x1p31 && length < int64_t{1} << 31, "interpolate: cannot resample {} elements to {}", length,
            size);
    // These modes keep a dimension whose size stays, whatever its factor.
    is_kept_ = length == size && (method.antialias || method.mode == Mode::kLinear || scale_ == 1);
    if (is_kept_) method_ = {Mode::kNearest, false, false};
  }

  // No span is longer.
  int64_t longest() const {
    if (method_.antialias) return std::min(2 * static_cast<int64_t>(radius()) + 3, length_);
    if (method_.mode == Mode::kArea) return std::min(static_cast<int64_t>(scale_) + 3, length_);
    return method_.mode <= Mode::kNearestExact ? 1 : method_.mode == Mode::kCubic ? 4 : 2;
  }

  // Adds the weights of one position to `row`, which holds zeros, and returns its span.
  std::array<int64_t, 2> weigh(int64_t position, Real* row) const {
    const auto at = static_cast<Real>(position);
    if (method_.antialias) return smooth(scale_ * (at + Real{0.5}), row);
    if (method_.mode == Mode::kArea) return cover(position, row);
    if (method_.mode <= Mode::kNearestExact) {
      row[0] = 1;
      return {is_kept_ ? position : within(scale_ * (method_.mode == Mode::kNearest ? at : at + Real{0.5})), 1};
    }
    if (method_.mode == Mode::kEnlargedArea) return straddle(position, row);
    const Real source = method_.align_corners ? scale_ * at : scale_ * (at + Real{0.5}) - Real{0.5};
    if (method_.mode == Mode::kCubic) return curve(source, row);
    return blend(within(source), source - static_cast<Real>(within(source)), row);
  }

 private:
  // Keeps a boundary that is whole but for rounding from falling on the wrong side.
  static constexpr double kSlack = 1e-6;

  int64_t within(double coordinate) const {
    return static_cast<int64_t>(std::clamp<double>(coordinate, 0, static_cast<double>(length_ - 1)));
  }

  Real radius() const {
    return std::max<Real>(scale_, 1) * (method_.mode == Mode::kLinear ? 1 : method_.mode == Mode::kCubic ? 2 : 3);
  }

  std::array<int64_t, 2> blend(int64_t first, Real fraction, Real* row) const {
    row[1] = first + 1 < length_ ? std::clamp<Real>(fraction, 0, 1) : 0;
    row[0] = 1 - row[1];
    return {first, std::min<int64_t>(2, length_ - first)};
  }

  // Taps beyond an edge read the element there.
  std::array<int64_t, 2> curve(Real source, Real* row) const {
    const Real below = std::min(std::floor(source), static_cast<Real>(length_ - 1));
    const Real fraction = std::min<Real>(source - below, 1);
    const int64_t first = within(below - 1.0);
    for (int tap = -1; tap <= 2; ++tap) {
      row[within(double{below} + tap) - first] +=
          cubic_kernel<Real>(std::abs(fraction - static_cast<Real>(tap)), -0.75);
    }
    return {first, within(below + 2.0) + 1 - first};
  }

  // A filter that widens as the image shrinks.
  std::array<int64_t, 2> smooth(Real centre, Real* row) const {
    const int64_t first = within(centre - double{radius()} + 0.5);
    const int64_t count = within(centre + double{radius()} - 0.5) + 1 - first;
    for (int64_t tap = 0; tap < count; ++tap) {
      const Real distance = std::abs(static_cast<Real>(first + tap) - centre + Real{0.5});
      row[tap] = smoothing_kernel(method_.mode, distance / std::max<Real>(scale_, 1));
    }
    const Real total = std::accumulate(row, row + count, Real{0});
    for (int64_t tap = 0; tap < count && total != 0; ++tap) row[tap] /= total;
    return {first, count};
  }

  // Each element counts by how much of it the result's element covers. OpenCV keeps these weights in float.
  std::array<int64_t, 2> cover(int64_t position, Real* row) const {
    const double start = position * exact_scale_;
    const double end = std::min<double>(start + exact_scale_, length_);
    const int64_t first = within(start + kSlack);
    const int64_t count = within(end - kSlack) + 1 - first;
    for (int64_t tap = 0; tap < count; ++tap) {
      const double covered = std::min<double>(end, first + tap + 1) - std::max<double>(start, first + tap);
      row[tap] = static_cast<float>(covered / (end - start));
    }
    return {first, count};
  }

  // The same where the result's elements are smaller than the input's, so that they cover at most two.
  std::array<int64_t, 2> straddle(int64_t position, Real* row) const {
    const int64_t first = within(position * exact_scale_ + kSlack);
    const double excess = std::max(position + 1 - (first + 1) / exact_scale_, 0.0);
    const auto span = blend(first, static_cast<float>(excess - std::floor(excess + kSlack)), row);
    row[0] = static_cast<float>(row[0]);
    return span;
  }

  Method method_;
  int64_t length_;
  double exact_scale_;
  Real scale_;
  bool is_kept_;
};

template <typename Real>
Tensor resampled_in(const Tensor& input, IntList size, Method method, std::span<const double> factors) {
  SmallVector<Filter<Real>, 3> filters;
  int64_t rows = 0;
  int64_t width = 0;
  for (size_t axis = 0; axis < size.size(); ++axis) {
    width = std::max(width, filters.emplace_back(method, input.size(2 + axis), size[axis], factors[axis]).longest());
    rows += size[axis];
  }
  SmallVector<int64_t, 64> spans;
  const auto write = [&](Real* row) {
    std::fill_n(row, rows * width, Real{0});
    spans.reserve(2 * rows);
    for (size_t axis = 0; axis < size.size(); ++axis) {
      for (int64_t i = 0; i < size[axis]; ++i, row += width) spans.append(filters[axis].weigh(i, row));
    }
  };
  const DType dtype = std::is_same_v<Real, float> ? DType::kFloat32 : DType::kFloat64;
  const Tensor weights = host_table<Real>({rows, width}, dtype, input.device(), write);
  return _resample(input, weights, size, spans);
}

// As in Pillow, bytes are rounded and clipped after each axis, from the last backward.
Tensor resampled_bytes(Tensor input, IntList size, Method method, std::span<const double> factors) {
  Shape sizes(input.shape().subspan(2));
  for (size_t axis = size.size(); axis-- > 0;) {
    sizes[axis] = size[axis];
    std::array<double, 3> own{};
    own[axis] = factors[axis];
    const Tensor exact = resampled_in<float>(convert(input, DType::kFloat32), sizes, method, own);
    input = convert(clamp(exact + 0.5, 0, 255), DType::kUInt8);
  }
  return input;
}

}  // namespace

Tensor interpolate_composite(const Tensor& input, IntList size, std::string_view mode, bool align_corners,
                             bool antialias, double first_factor, double second_factor, double third_factor) {
  const int64_t axes = std::ssize(size);
  require(axes >= 1 && axes <= 3 && input.rank() == axes + 2, "interpolate: cannot resample the shape {} to {}",
          input.shape(), size);
  require_pixels("interpolate", input, axes);
  Method method{interpolation_mode(mode), align_corners, antialias};
  const bool has_kernel = method.mode >= Mode::kLinear && method.mode <= Mode::kLanczos;
  require(has_kernel ? antialias || method.mode != Mode::kLanczos : !antialias && !align_corners,
          "interpolate: the mode '{}' does not take align_corners={} and antialias={}", mode, align_corners, antialias);
  const std::array factors{first_factor, second_factor, third_factor};
  for (int64_t axis = 0; axis < axes; ++axis) {
    require(size[axis] > 0 && size[axis] <= kLargestSize,
            "interpolate: output sizes should be greater than 0 and at most 2^28, got {}", size);
    // As in OpenCV, one axis that grows changes the method for all.
    if (method.mode == Mode::kArea && (size[axis] > input.size(2 + axis) || factors[axis] > 1)) {
      method.mode = Mode::kEnlargedArea;
    }
  }
  if (input.dtype() == DType::kUInt8) return resampled_bytes(input, size, method, factors);
  if (!is_floating(input.dtype())) {
    fail(ErrorKind::kNotImplemented, "interpolate: not implemented for {}; it takes floats and uint8", input.dtype());
  }
  return input.dtype() == DType::kFloat64 ? resampled_in<double>(input, size, method, factors)
                                          : resampled_in<float>(input, size, method, factors);
}

}  // namespace eagerly::ops
