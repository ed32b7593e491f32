// The registered kinds of device, each with its allocators and its kernel table.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "eagerly/backend.h"
#include "eagerly/dispatch/caching_allocator.h"
#include "eagerly/dispatch/device.h"
#include "eagerly/dispatch/dtype.h"

namespace eagerly {

struct Kernel {
  eg_kernel_fn run = nullptr;
  const void* data = nullptr;
  uint32_t flags = 0;
};

struct Backend {
  // The meta device has none: it runs shape rules only.
  bool has_memory() const { return device.allocate != nullptr; }
  bool has_host_memory() const { return (device.flags & EG_DEVICE_HOST_MEMORY) != 0; }
  const Kernel& kernel(uint32_t op_id, DType dtype) const { return active[op_id][static_cast<size_t>(dtype)]; }

  eg_device device{};
  std::string name;
  std::vector<std::unique_ptr<CachingAllocator>> allocators;
  std::vector<std::array<Kernel, kDTypeCount>> registered;  // by op id
  std::vector<std::array<Kernel, kDTypeCount>> active;      // the same, less what is switched off
};

inline constexpr size_t kMaxBackends = 64;
extern std::array<Backend*, kMaxBackends> backend_table;
extern const eg_host host_services;

inline Backend& backend_of(Device device) { return *backend_table[device.type]; }
std::span<Backend* const> backends();

// Like op registration, the following must not run while another thread is calling ops.

// Runs a backend's entry point, and raises with the reason if it or the host refuses.
void load_backend(eg_backend_init_fn init);
void add_meta_backend();
// Sends every op but the primitives to its decomposition, for testing those. Returns the earlier setting.
bool set_primitives_only(bool on);
// Gives each kernel table a row for every registered op.
void resize_kernel_tables();

}  // namespace eagerly
