#pragma once

#include <cstdint>

namespace eagerly {

struct ThreadPools;
extern ThreadPools no_pools;  // always empty and always full, so that the fast paths need no null check

enum Mode : uint32_t {
  kNoGrad = 1,
  kIntercepted = 2,
  kInference = 4,   // new tensors can never enter a graph
  kAnomaly = 8,     // nodes note where they were made
  kSaveHooks = 16,  // what nodes save goes through the user's hooks
  kAutocast = 32,
  kProfiled = 64,
  kNonBlocking = 128,  // copies between the host and a device may return before they are done
  kKeepsLock = 256,    // between a call's checks and its kernel, when no other thread may replace a tensor's data
};
// The modes in which ops record nothing, and those in which calls take the generic route.
inline constexpr uint32_t kUnrecordedModes = kNoGrad | kInference;
inline constexpr uint32_t kReroutedModes = kIntercepted | kAutocast | kProfiled;

struct ThreadState {
  uint32_t modes = 0;  // tested once per call
  ThreadPools* pools = &no_pools;
  uint64_t node_count = 0;
};

// Initial-exec access is one instruction. It puts all of this library's thread-local data in the small area that the
// loader reserves for late-loaded libraries, so anything large must go behind a pointer.
extern constinit thread_local ThreadState this_thread [[gnu::tls_model("initial-exec")]];

// Sets or clears a mode of this thread for a scope.
class ScopedMode {
 public:
  ScopedMode(Mode mode, bool on) : mode_(mode), was_on_((this_thread.modes & mode) != 0) { set(mode, on); }
  ~ScopedMode() { set(mode_, was_on_); }
  ScopedMode(const ScopedMode&) = delete;
  ScopedMode& operator=(const ScopedMode&) = delete;

  static void set(Mode mode, bool on) { this_thread.modes = on ? this_thread.modes | mode : this_thread.modes & ~mode; }

 private:
  Mode mode_;
  bool was_on_;
};

}  // namespace eagerly
