#include <cmath>

#include "checks.h"
#include "eagerly/dispatch/copy.h"
#include "memory_format.h"

namespace eagerly::ops {
namespace {

// Exact for any two int64 values, whose difference need not fit in one.
int64_t count_steps(int64_t start, int64_t end, int64_t step) {
  const auto magnitude = [step](uint64_t value) { return step > 0 ? value : 0 - value; };
  const uint64_t distance = magnitude(static_cast<uint64_t>(end) - static_cast<uint64_t>(start));
  const uint64_t count = distance == 0 ? 0 : (distance - 1) / magnitude(static_cast<uint64_t>(step)) + 1;
  require(count <= INT64_MAX, "arange: the range from {} to {} has too many elements", start, end);
  return static_cast<int64_t>(count);
}

int64_t count_steps(double start, double end, double step) {
  const double count = std::ceil((end - start) / step);
  require(count < 0x1p63, "arange: the range from {} to {} has too many elements", start, end);
  return static_cast<int64_t>(count);
}

Tensor filled(Tensor tensor, Scalar value) {
  fill(tensor, value);
  return tensor;
}

Tensor filled(const char* op, Tensor tensor, Scalar value) {
  require_fits(op, value, tensor.dtype());
  return filled(std::move(tensor), value);
}

}  // namespace

Tensor empty_body(IntList size, std::optional<DType> dtype, std::optional<Device> device) {
  return allocate_tensor(size, dtype ? *dtype : default_dtype(), device.value_or(Device()));
}

Tensor empty_like_body(const Tensor& input, std::optional<DType> dtype, std::optional<Device> device,
                       std::optional<std::string_view> memory_format) {
  const DType type = dtype.value_or(input.dtype());
  const Device place = device.value_or(input.device());
  if (!memory_format || *memory_format == "preserve_format") return allocate_like(input, type, place);
  Tensor tensor = allocate_tensor(input.shape(), type, place);
  if (*memory_format == "contiguous_format") return tensor;
  if (*memory_format != "channels_last" && *memory_format != "channels_last_3d") {
    fail(ErrorKind::kType, "'{}' is no memory format", *memory_format);
  }
  require_channels_last_rank(input, *memory_format);
  int64_t* strides = tensor.impl()->mutable_strides();
  strides[1] = 1;
  for (int64_t dim = 2; dim < input.rank(); ++dim) strides[dim] *= std::max<int64_t>(input.size(1), 1);
  tensor.impl()->finish_geometry();
  return tensor;
}

Tensor new_empty_body(const Tensor& input, IntList size, std::optional<DType> dtype, std::optional<Device> device) {
  return allocate_tensor(size, dtype.value_or(input.dtype()), device.value_or(input.device()));
}

Tensor full_body(IntList size, Scalar fill_value, std::optional<DType> dtype, std::optional<Device> device) {
  return filled("full", empty_body(size, dtype ? *dtype : fill_value.natural_dtype(), device), fill_value);
}

Tensor zeros_body(IntList size, std::optional<DType> dtype, std::optional<Device> device) {
  return filled(empty_body(size, dtype, device), 0);
}

Tensor ones_body(IntList size, std::optional<DType> dtype, std::optional<Device> device) {
  return filled(empty_body(size, dtype, device), 1);
}

Tensor full_like_body(const Tensor& input, Scalar fill_value, std::optional<DType> dtype, std::optional<Device> device,
                      std::optional<std::string_view> memory_format) {
  return filled("full_like", empty_like_body(input, dtype, device, memory_format), fill_value);
}

Tensor new_full_body(const Tensor& input, IntList size, Scalar fill_value, std::optional<DType> dtype,
                     std::optional<Device> device) {
  return filled("new_full", new_empty_body(input, size, dtype, device), fill_value);
}

TensorSpec sequence_shape(int64_t count, Scalar /*start*/, Scalar /*step*/, DType dtype, Device /*device*/) {
  return {{count}, dtype};
}

Tensor arange_composite(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype,
                        std::optional<Device> device) {
  const bool is_integral = !start.is_floating() && !end.is_floating() && !step.is_floating();
  require(std::isfinite(start.real()) && std::isfinite(end.real()), "arange: unsupported range from {} to {}", start,
          end);
  require(std::isfinite(step.real()) && step.real() != 0, "arange: step must be finite and nonzero, got {}", step);
  const bool rises = is_integral ? end.integer() > start.integer() : end.real() > start.real();
  const bool falls = is_integral ? end.integer() < start.integer() : end.real() < start.real();
  require(step.real() > 0 ? !falls : !rises,
          "arange: the bounds {} and {} are inconsistent with the sign of the step {}", start, end, step);
  const int64_t count = is_integral ? count_steps(start.integer(), end.integer(), step.integer())
                                    : count_steps(start.real(), end.real(), step.real());
  const DType type = dtype.value_or(is_integral ? DType::kInt64 : default_dtype());
  if (count > 0 && !is_floating(type)) {
    require_fits("arange", start, type);
    if (type != DType::kInt64 || !is_integral)
      require_fits("arange", start.real() + static_cast<double>(count - 1) * step.real(), type);
  }
  // As in PyTorch, an integer dtype truncates the start and the step, and not each element.
  if (!is_floating(type) && step.fits(DType::kInt64) && count > 0)
    return _sequence(count, start.integer(), step.integer(), type, device.value_or(Device()));
  return _sequence(count, start, step, type, device.value_or(Device()));
}

Tensor linspace_composite(Scalar start, Scalar end, int64_t steps, std::optional<DType> dtype,
                          std::optional<Device> device) {
  require(steps >= 0, "linspace: the number of steps must be non-negative, got {}", steps);
  const DType type = dtype.value_or(default_dtype());
  const Device place = device.value_or(Device());
  if (!is_floating(type)) std::tie(start, end) = std::pair(std::trunc(start.real()), std::trunc(end.real()));
  const double step = steps > 1 ? (end.real() - start.real()) / static_cast<double>(steps - 1) : 0;
  // Counting each half from its own end makes both ends exact.
  const int64_t upper = steps / 2;
  const Tensor rising = _sequence(steps - upper, start.real(), step, type, place);
  const Tensor distance = _sequence(upper, 1 - upper, 1, DType::kFloat64, place) * step;
  return cat({rising, convert(distance + end.real(), type)});
}

Tensor eye_composite(int64_t n, std::optional<int64_t> m, std::optional<DType> dtype, std::optional<Device> device) {
  const int64_t columns = m.value_or(n);
  Tensor matrix = zeros({n, columns}, dtype, device);
  fill_(slice(view(matrix, {matrix.numel()}), 0, 0, std::min(n, columns) * columns, columns + 1), 1);
  return matrix;
}

}  // namespace eagerly::ops
