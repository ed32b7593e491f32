#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "eagerly/dispatch/error.h"

namespace eagerly {

// The default is the host, whose backend registers first.
struct Device {
  auto operator<=>(const Device&) const = default;

  uint8_t type = 0;
  uint8_t index = 0;
};

// Reads "name:index", or "name" for the current device of that kind. The embedding may load a backend for it.
Device parse_device(std::string_view text);
// Raises if there is none with that index.
Device device_at(uint8_t type, int64_t index);
// Each thread has its own choice, which starts as the first.
Device current_device(uint8_t type);
void set_current_device(Device device);
std::string to_string(Device device);

}  // namespace eagerly

template <>
struct fmt::formatter<eagerly::Device> : eagerly::TextFormatter {};
