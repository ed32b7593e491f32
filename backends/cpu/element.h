// The C++ type of each dtype, and conversions between single elements. They are free of branches where that lets the
// compiler vectorise a loop over them.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>

#include "eagerly/backend.h"

namespace eagerly::cpu {

enum class Bool : uint8_t {};
enum class Half : uint16_t {};
enum class BFloat16 : uint16_t {};

constexpr int kDtypeCount = EG_FLOAT64 + 1;

template <eg_dtype kDtype>
using Element =
    std::tuple_element_t<kDtype,
                         std::tuple<Bool, uint8_t, int8_t, int16_t, int32_t, int64_t, Half, BFloat16, float, double>>;

template <class T, eg_dtype kCandidate = 0>
constexpr eg_dtype dtype_of() {
  if constexpr (std::is_same_v<T, Element<kCandidate>>) {
    return kCandidate;
  } else {
    return dtype_of<T, kCandidate + 1>();
  }
}

template <class T>
constexpr bool kIs16BitFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

inline float to_float(BFloat16 x) { return std::bit_cast<float>(static_cast<uint32_t>(x) << 16); }

inline float to_float(Half x) {
  const auto bits = static_cast<uint32_t>(x);
  const uint32_t magnitude = bits & 0x7FFFU;
  const uint32_t rebias = magnitude >= 0x7C00U ? 255U - 31 : 127U - 15;
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  const uint32_t widened = magnitude < 0x400U ? subnormal : (magnitude << 13) + (rebias << 23);
  return std::bit_cast<float>(widened | (bits & 0x8000U) << 16);
}

inline BFloat16 to_bfloat16(float x) {
  const auto bits = std::bit_cast<uint32_t>(x);
  const bool is_nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  return static_cast<BFloat16>((is_nan ? bits | 0x400000U : bits + 0x7FFFU + (bits >> 16 & 1)) >> 16);
}

inline Half to_half(float x) {
  const auto bits = std::bit_cast<uint32_t>(x);
  const uint32_t magnitude = bits & 0x7FFFFFFFU;
  // Floats near 0.5 are spaced like subnormal halves, so adding 0.5 does the rounding.
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
  const uint32_t normal = (magnitude - ((127U - 15) << 23) + 0xFFFU + (magnitude >> 13 & 1)) >> 13;
  uint32_t narrowed = magnitude < std::bit_cast<uint32_t>(0x1p-14F) ? subnormal : normal;
  narrowed = magnitude >= std::bit_cast<uint32_t>(0x1p16F) ? 0x7C00U : narrowed;
  narrowed = magnitude > 0x7F800000U ? 0x7E00U : narrowed;
  return static_cast<Half>(narrowed | (bits >> 16 & 0x8000U));
}

// Keeps 13 significant bits, the last of them set if any were dropped, so that rounding again to a 16-bit float is the
// same as rounding once. So few bits also fit a subnormal float.
inline float round_to_odd(double x) {
  const auto bits = std::bit_cast<uint64_t>(x);
  constexpr uint64_t kDropped = (uint64_t{1} << 40) - 1;
  return static_cast<float>(std::bit_cast<double>((bits | ((bits & kDropped) + kDropped)) & ~kDropped));
}

// Integers wrap. A float is truncated to int32 (int64 if that is the target) and then wraps; NaN and floats beyond that
// range count as its minimum, on every architecture.
template <class To, class From>
[[gnu::always_inline]] inline To convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (std::is_same_v<From, Bool>) {
    return convert<To>(static_cast<uint8_t>(x));
  } else if constexpr (kIs16BitFloat<From>) {
    return convert<To>(to_float(x));
  } else if constexpr (std::is_same_v<To, Bool>) {
    return static_cast<Bool>(x != 0);
  } else if constexpr (kIs16BitFloat<To> && sizeof(From) >= 4 && !std::is_same_v<From, float>) {
    return convert<To>(round_to_odd(static_cast<double>(x)));
  } else if constexpr (std::is_same_v<To, Half>) {
    return to_half(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(x));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr auto kLowest = static_cast<From>(std::numeric_limits<Wide>::min());
    const bool fits = (x > kLowest) & (x < -kLowest);
    return static_cast<To>(static_cast<Wide>(fits ? x : kLowest));
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace eagerly::cpu
