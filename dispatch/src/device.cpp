#include "eagerly/dispatch/device.h"

#include <charconv>

#include "eagerly/dispatch/backends.h"

namespace eagerly {

Device parse_device(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  uint32_t index = 0;
  if (name.size() < text.size()) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + name.size() + 1, end, index);
    require(error == std::errc() && stop == end, "invalid device string '{}'; expected 'name' or 'name:index'", text);
  }
  for (size_t type = 0; type < backends().size(); ++type) {
    const Backend& backend = *backends()[type];
    if (backend.name != name) continue;
    require(index < static_cast<uint32_t>(backend.device.count), "there is no device '{}': '{}' has {}", text, name,
            backend.device.count);
    return {static_cast<uint8_t>(type), static_cast<uint8_t>(index)};
  }
  std::string known;
  for (const Backend* backend : backends()) known += (known.empty() ? "" : ", ") + backend->name;
  fail(ErrorKind::kRuntime, "unknown device '{}'; the device types are {}", text, known);
}

std::string to_string(Device device) {
  const Backend& backend = backend_of(device);
  return backend.device.count == 1 ? backend.name : fmt::format("{}:{}", backend.name, device.index);
}

}  // namespace eagerly
