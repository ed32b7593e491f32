#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include "eagerly/dispatch/dtype.h"

namespace eagerly {

// A number as Python gives it: a bool, an int64 or a double.
class Scalar {
 public:
  constexpr Scalar(bool value) : raw_{EG_VALUE_BOOL, 0, {.integer = value ? 1 : 0}} {}
  template <std::integral T>
  constexpr Scalar(T value) : raw_{EG_VALUE_INT, 0, {.integer = static_cast<int64_t>(value)}} {}
  constexpr Scalar(double value) : raw_{EG_VALUE_FLOAT, 0, {.real = value}} {}
  constexpr explicit Scalar(const eg_value& number) : raw_(number) {}

  bool is_floating() const { return raw_.tag == EG_VALUE_FLOAT; }
  bool is_bool() const { return raw_.tag == EG_VALUE_BOOL; }
  double real() const { return is_floating() ? raw_.as.real : static_cast<double>(raw_.as.integer); }
  // Truncates a float, which must fit in int64.
  int64_t integer() const { return is_floating() ? static_cast<int64_t>(raw_.as.real) : raw_.as.integer; }
  DType natural_dtype() const { return is_floating() ? default_dtype() : is_bool() ? DType::kBool : DType::kInt64; }
  constexpr const eg_value& raw() const { return raw_; }

  // Whether the value is within the dtype's range. Infinities and NaN are within that of every float.
  bool fits(DType dtype) const;
  // The value that an element of the dtype would hold: floats round, and integers wrap.
  Scalar converted(DType dtype) const;

  static Scalar load(const void* element, DType dtype);
  void store(void* element, DType dtype) const;

 private:
  eg_value raw_;
};

// Raises unless the value fits.
void require_fits(const char* op, Scalar value, DType dtype);

std::string to_string(Scalar value);

}  // namespace eagerly

template <>
struct fmt::formatter<eagerly::Scalar> : eagerly::TextFormatter {};
