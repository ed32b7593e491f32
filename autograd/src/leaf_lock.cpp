#include "eagerly/autograd/leaf_lock.h"

#include <pthread.h>

#include "eagerly/dispatch/embedding.h"
#include "eagerly/dispatch/error.h"
#include "eagerly/dispatch/thread_state.h"

namespace eagerly::autograd {
namespace {

// One more in a child than in its parent.
uint32_t generation = 1;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

void LeafLock::lock() {
  while (holder_.exchange(generation, std::memory_order_acquire) == generation) {
    require(thread_.load(std::memory_order_relaxed) != &this_thread,
            "backward reached a leaf while this thread was adding another gradient to it");
    const Unlocked unlocked;
    holder_.wait(generation, std::memory_order_relaxed);
  }
  thread_.store(&this_thread, std::memory_order_relaxed);
}

void LeafLock::unlock() {
  thread_.store(nullptr, std::memory_order_relaxed);
  holder_.store(0);
  holder_.notify_all();
}

}  // namespace eagerly::autograd
