#include "eagerly/dispatch/device.h"

#include <array>
#include <charconv>

#include "eagerly/dispatch/backends.h"
#include "eagerly/dispatch/embedding.h"

namespace eagerly {
namespace {

constinit thread_local std::array<uint8_t, kMaxBackends> current_indices{};

const Backend& backend_named(std::string_view name, std::string_view text) {
  if (const Backend* backend = find_backend(name)) return *backend;
  if (embedding.load_backend != nullptr) embedding.load_backend(std::string(name).c_str());
  if (const Backend* backend = find_backend(name)) return *backend;
  std::string known;
  for (const Backend* backend : backends()) known += (known.empty() ? "" : ", ") + backend->name;
  fail(ErrorKind::kRuntime, "unknown device '{}'; the loaded device types are {}", text, known);
}

}  // namespace

Device parse_device(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  if (name.size() == text.size()) return current_device(backend_named(name, text).type);
  uint32_t index = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + name.size() + 1, end, index);
  require(error == std::errc() && stop == end, "invalid device string '{}'; expected 'name' or 'name:index'", text);
  return device_at(backend_named(name, text).type, index);
}

Device device_at(uint8_t type, int64_t index) {
  const Backend& backend = *backend_table[type];
  require(index >= 0 && index < backend.device.count, "there is no device '{0}:{1}': '{0}' has {2}",
          backend.device.name, index, backend.device.count);
  return {type, static_cast<uint8_t>(index)};
}

Device current_device(uint8_t type) { return device_at(type, current_indices[type]); }

void set_current_device(Device device) { current_indices[device.type] = device.index; }

std::string to_string(Device device) {
  const Backend& backend = backend_of(device);
  return backend.is_accelerator() ? fmt::format("{}:{}", backend.name, device.index) : backend.name;
}

}  // namespace eagerly
