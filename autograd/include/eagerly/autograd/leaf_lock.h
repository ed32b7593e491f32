#pragma once

#include <atomic>
#include <cstdint>

namespace eagerly::autograd {

// A mutex for work that may unlock the embedding. A waiter lets the holder have the embedding's lock back, and a forked
// child finds it free even if one of the parent's other threads held it.
class LeafLock {
 public:
  void lock();
  void unlock();

 private:
  std::atomic<uint32_t> holder_{0};  // the generation of the holder's process, or 0
};

}  // namespace eagerly::autograd
