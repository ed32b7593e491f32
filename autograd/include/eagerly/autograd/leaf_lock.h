#pragma once

#include <atomic>
#include <cstdint>

namespace eagerly::autograd {

// A mutex for work that may unlock the embedding. A waiter lets the holder have the embedding's lock back, and a forked
// child finds it free even if one of the parent's other threads held it.
class LeafLock {
 public:
  // Raises if this thread holds it already, as it would in a backward that a kernel or a finaliser started.
  void lock();
  void unlock();

 private:
  std::atomic<uint32_t> holder_{0};  // the generation of the holder's process, or 0
  std::atomic<const void*> thread_{nullptr};
};

}  // namespace eagerly::autograd
