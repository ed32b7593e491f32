#include "eagerly/dispatch/threads.h"

#include <omp.h>
#include <pthread.h>

#include <atomic>

namespace eagerly {
namespace {

// OpenMP's own setting is per thread, so a new thread would not see a change made on another.
std::atomic<int32_t> requested_count{omp_get_max_threads()};
std::atomic<bool> is_forked_child{false};

void enter_forked_child() {
  is_forked_child.store(true, std::memory_order_relaxed);
  omp_set_num_threads(1);
}

[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, enter_forked_child);

}  // namespace

int32_t thread_count() {
  const int32_t count =
      is_forked_child.load(std::memory_order_relaxed) ? 1 : requested_count.load(std::memory_order_relaxed);
  if (omp_get_max_threads() != count) omp_set_num_threads(count);
  return count;
}

void set_thread_count(int32_t count) { requested_count.store(count, std::memory_order_relaxed); }

}  // namespace eagerly
