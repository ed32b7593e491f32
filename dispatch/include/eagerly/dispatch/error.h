#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace eagerly {

// Each kind is the Python exception of that name. kOutOfBounds is for a position that a kernel read from a tensor.
enum class ErrorKind : uint8_t {
  kRuntime,
  kIndex,
  kValue,
  kType,
  kNotImplemented,
  kOutOfMemory,
  kOutOfBounds,
  kLinAlg
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

[[noreturn, gnu::cold]] void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

// Out of line and by value, so that a check that passes costs its caller one branch.
template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const char* format, Args... arguments) {
  throw_error(kind, format, fmt::make_format_args(arguments...));
}

template <typename... Args>
[[gnu::always_inline]] inline void require(bool condition, const char* format, const Args&... arguments) {
  if (!condition) [[unlikely]] {
    fail(ErrorKind::kRuntime, format, arguments...);
  }
}

// Formats a type through its `to_string`.
struct TextFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  template <typename T>
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace eagerly
