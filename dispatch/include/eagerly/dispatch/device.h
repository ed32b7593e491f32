#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "eagerly/dispatch/error.h"

namespace eagerly {

// The default is the host, whose backend registers first.
struct Device {
  bool operator==(const Device&) const = default;

  uint8_t type = 0;
  uint8_t index = 0;
};

// Reads "name" or "name:index".
Device parse_device(std::string_view text);
std::string to_string(Device device);

}  // namespace eagerly

template <>
struct fmt::formatter<eagerly::Device> : eagerly::TextFormatter {};
