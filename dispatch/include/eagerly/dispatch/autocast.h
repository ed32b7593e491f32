// Mixed precision: while it is on for a kind of device, ops convert their tensors there as their specs say.
#pragma once

#include "eagerly/dispatch/interceptor.h"

namespace eagerly {

// These belong to the calling thread. `type` is a kind of device.
bool is_autocast_enabled(uint8_t type);
void set_autocast_enabled(uint8_t type, bool on);
// bfloat16 on the host and float16 elsewhere, unless it was set.
DType autocast_dtype(uint8_t type);
void set_autocast_dtype(uint8_t type, DType dtype);

// Converts the arguments and proceeds. The ops within the call see no autocast.
void call_with_autocast(const Call& call, Results& out);

// Turns autocast off everywhere for a scope, within which it can be turned on anew.
class SuspendedAutocast {
 public:
  SuspendedAutocast() {
    if ((this_thread.modes & kAutocast) != 0) [[unlikely]] {
      suspended_ = swap_enabled(0);
    }
  }
  ~SuspendedAutocast() {
    if (suspended_ != 0) swap_enabled(suspended_);
  }
  SuspendedAutocast(const SuspendedAutocast&) = delete;
  SuspendedAutocast& operator=(const SuspendedAutocast&) = delete;

 private:
  static uint64_t swap_enabled(uint64_t types);

  uint64_t suspended_ = 0;
};

}  // namespace eagerly
