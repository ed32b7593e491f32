#pragma once

#include <sched.h>

#include <atomic>

namespace eagerly {

// For a few instructions' work. It takes one locked instruction, where a mutex takes two and two calls.
class SpinLock {
 public:
  void lock() {
    while (is_held_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_{false};
};

}  // namespace eagerly
