// What a conformance check needs to see of a device. None of it costs anything while it is off.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "eagerly/dispatch/op.h"

namespace eagerly {

// How the calls of one op ran.
struct RouteCounts {
  int64_t launches = 0;  // of its kernel, without those that it declined
  int64_t decompositions = 0;
  int64_t cpu_trips = 0;
  double detour_seconds = 0;  // in decompositions and trips that were not part of another
};

// Starts or stops counting for a kind of device. If timed, each detour waits for the device.
void watch(Backend& backend, bool on, bool is_timed = false);
// The counts since the last call, by the names of the kernels.
std::map<std::string, RouteCounts> take_route_counts();

// Lasts while an op runs without a kernel of its own.
class Detour {
 public:
  Detour(const Op& op, Device device, int64_t RouteCounts::*counter) {
    if (backend_of(device).is_watched || (this_thread.modes & kProfiled) != 0) [[unlikely]] {
      begin(op, device, counter);
    }
  }
  ~Detour() {
    if (op_ != nullptr) end();
  }
  Detour(const Detour&) = delete;
  Detour& operator=(const Detour&) = delete;

 private:
  void begin(const Op& op, Device device, int64_t RouteCounts::*counter);
  void end() noexcept;

  const Op* op_ = nullptr;
  Device device_;
  std::chrono::steady_clock::time_point start_;
};

// While on, new storage is filled with a pattern and followed by a margin, which is checked when the storage dies.
void guard(Backend& backend, bool on);
// How many margins were found changed since the last call.
int64_t take_overrun_count();

inline constexpr size_t kGuardBytes = 256;
void write_guard_pattern(Device device, void* memory, size_t bytes);
void check_guard_margin(Device device, void* memory, size_t bytes) noexcept;

}  // namespace eagerly
