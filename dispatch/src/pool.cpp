#include "eagerly/dispatch/pool.h"

#include <pthread.h>

#include <cstdlib>
#include <exception>
#include <mutex>
#include <new>
#include <vector>

#include "device_status.h"
#include "poison.h"

namespace eagerly {

constinit ThreadPools no_pools;
constinit thread_local ThreadState this_thread;

namespace {

constexpr size_t kBytesPerList = kReusesHostMemory ? size_t{2} << 20 : 0;

// Never destroyed, since tensors can die after static destructors have run.
struct Registry {
  std::mutex mutex;
  std::vector<ThreadPools*> threads;
  pthread_key_t exit_key{};
};
Registry& registry();

// Holds the counts of the threads that have ended.
void count_without_pools(Pooled kind, int64_t change) {
  no_pools.live[static_cast<size_t>(kind)].fetch_add(change, std::memory_order_relaxed);
}

void close_pools(void* owned) {
  auto* pools = static_cast<ThreadPools*>(owned);
  this_thread.pools = &no_pools;
  for (ThreadPools::FreeList& list : pools->lists) {
    while (ThreadPools::Block* block = list.head) {
      list.head = block->next;
      std::free(block);
    }
  }
  const std::lock_guard lock(registry().mutex);
  for (size_t kind = 0; kind < kPooledKinds; ++kind) count_without_pools(static_cast<Pooled>(kind), pools->live[kind]);
  std::erase(registry().threads, pools);
  delete pools;
}

Registry& registry() {
  static Registry* const instance = [] {
    auto* made = new Registry;
    pthread_key_create(&made->exit_key, close_pools);
    const auto unlock = [] { registry().mutex.unlock(); };
    pthread_atfork([] { registry().mutex.lock(); }, unlock, unlock);
    return made;
  }();
  return *instance;
}

void open_pools() {
  // Reporting exhaustion needs these. Their first use on a thread allocates, and ends the process if that fails.
  failure_message();
  [[maybe_unused]] volatile const int count = std::uncaught_exceptions();
  auto* pools = new ThreadPools;
  for (size_t i = 0; i < kPoolClasses; ++i) pools->lists[i].room = kBytesPerList / ((i + 1) * kPoolGranule);
  const std::lock_guard lock(registry().mutex);
  registry().threads.push_back(pools);
  pthread_setspecific(registry().exit_key, pools);
  this_thread.pools = pools;
}

}  // namespace

void* pool_allocate_slowly(size_t bytes, Pooled kind) {
  if (this_thread.pools == &no_pools) open_pools();
  const size_t whole_granules = (bytes + kPoolGranule - 1) / kPoolGranule * kPoolGranule;
  void* block = std::malloc(kReusesHostMemory && bytes <= kLargestPooledBlock ? whole_granules : bytes);
  if (block == nullptr) throw std::bad_alloc();
  this_thread.pools->count(kind, 1);
  return block;
}

void pool_free_slowly(void* block, size_t /*bytes*/, Pooled kind) noexcept {
  std::free(block);
  if (this_thread.pools == &no_pools) {
    count_without_pools(kind, -1);
  } else {
    this_thread.pools->count(kind, -1);
  }
}

int64_t live_count(Pooled kind) {
  const auto index = static_cast<size_t>(kind);
  const std::lock_guard lock(registry().mutex);
  int64_t total = no_pools.live[index];
  for (const ThreadPools* pools : registry().threads) total += pools->live[index];
  return total;
}

}  // namespace eagerly
