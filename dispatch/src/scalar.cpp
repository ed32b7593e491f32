#include "eagerly/dispatch/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace eagerly {
namespace {

template <typename T>
T read(const void* element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return value;
}

template <typename T>
void write(void* element, T value) {
  std::memcpy(element, &value, sizeof(T));
}

float from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1F;
  const int fraction = bits & 0x3FF;
  float magnitude =
      std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 0x400), std::max(exponent, 1) - 25);
  if (exponent == 0x1F) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

uint16_t to_float16(float value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return static_cast<uint16_t>(sign | 0x7E00);
  if (magnitude >= 65520.0F) return static_cast<uint16_t>(sign | 0x7C00);
  // The significand's leading bit adds one to the exponent field, and so does a carry from rounding.
  const int exponent = std::ilogb(std::max(magnitude, 0x1p-14F));
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return static_cast<uint16_t>(sign | (((exponent + 14) << 10) + significand));
}

uint16_t to_bfloat16(float value) {
  if (std::isnan(value)) return 0x7FC0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

template <typename T>
bool is_within(int64_t value) {
  return value >= std::numeric_limits<T>::min() && value <= std::numeric_limits<T>::max();
}

bool is_within(double value, double largest) { return !std::isfinite(value) || std::fabs(value) <= largest; }

}  // namespace

bool Scalar::fits(DType dtype) const {
  switch (dtype) {
    case DType::kBool:
    case DType::kFloat64: return true;
    case DType::kFloat32: return is_within(real(), std::numeric_limits<float>::max());
    case DType::kBFloat16: return is_within(real(), 0x1.FEp127);
    case DType::kFloat16: return is_within(real(), 65504.0);
    default: break;
  }
  if (is_floating() && !(real() >= -0x1p63 && real() < 0x1p63)) return false;
  switch (dtype) {
    case DType::kUInt8: return is_within<uint8_t>(integer());
    case DType::kInt8: return is_within<int8_t>(integer());
    case DType::kInt16: return is_within<int16_t>(integer());
    case DType::kInt32: return is_within<int32_t>(integer());
    default: return true;
  }
}

Scalar Scalar::converted(DType dtype) const {
  uint64_t element = 0;
  store(&element, dtype);
  return load(&element, dtype);
}

Scalar Scalar::load(const void* element, DType dtype) {
  switch (dtype) {
    case DType::kBool: return read<uint8_t>(element) != 0;
    case DType::kUInt8: return read<uint8_t>(element);
    case DType::kInt8: return read<int8_t>(element);
    case DType::kInt16: return read<int16_t>(element);
    case DType::kInt32: return read<int32_t>(element);
    case DType::kInt64: return read<int64_t>(element);
    case DType::kFloat16: return from_float16(read<uint16_t>(element));
    case DType::kBFloat16: return std::bit_cast<float>(uint32_t{read<uint16_t>(element)} << 16);
    case DType::kFloat32: return read<float>(element);
    default: return read<double>(element);
  }
}

void Scalar::store(void* element, DType dtype) const {
  const auto single = [this] { return is_floating() ? static_cast<float>(real()) : static_cast<float>(integer()); };
  switch (dtype) {
    case DType::kBool: return write<uint8_t>(element, real() != 0 ? 1 : 0);
    case DType::kUInt8:
    case DType::kInt8: return write(element, static_cast<uint8_t>(integer()));
    case DType::kInt16: return write(element, static_cast<int16_t>(integer()));
    case DType::kInt32: return write(element, static_cast<int32_t>(integer()));
    case DType::kInt64: return write(element, integer());
    case DType::kFloat16: return write(element, to_float16(single()));
    case DType::kBFloat16: return write(element, to_bfloat16(single()));
    case DType::kFloat32: return write(element, single());
    default: return write(element, real());
  }
}

void require_fits(const char* op, Scalar value, DType dtype) {
  require(value.fits(dtype), "{}: value {} cannot be converted to type {} without overflow", op, value, dtype);
}

std::string to_string(Scalar value) {
  if (value.is_bool()) return value.integer() != 0 ? "True" : "False";
  return value.is_floating() ? fmt::format("{}", value.real()) : fmt::format("{}", value.integer());
}

}  // namespace eagerly
