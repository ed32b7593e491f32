// Per-thread free lists for small blocks. Every block comes from malloc by itself, so any thread may free it into its
// own lists, and a thread that ends simply gives its lists back.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "eagerly/dispatch/thread_state.h"

namespace eagerly {

// What a block holds, for counting leaks.
enum class Pooled : uint8_t { kTensor, kStorage, kNode, kOther };
inline constexpr size_t kPooledKinds = 4;

inline constexpr size_t kPoolGranule = 64;
inline constexpr size_t kPoolClasses = 17;
inline constexpr size_t kLargestPooledBlock = kPoolGranule * kPoolClasses;

struct ThreadPools {
  struct Block {
    Block* next;
  };
  struct FreeList {
    Block* head = nullptr;
    size_t room = 0;
  };

  // Only the owning thread writes, so this needs no locked instruction.
  void count(Pooled kind, int64_t change) {
    std::atomic<int64_t>& counter = live[static_cast<size_t>(kind)];
    counter.store(counter.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }

  std::array<FreeList, kPoolClasses> lists{};
  std::array<std::atomic<int64_t>, kPooledKinds> live{};
};

void* pool_allocate_slowly(size_t bytes, Pooled kind);
void pool_free_slowly(void* block, size_t bytes, Pooled kind) noexcept;

// `bytes` must be positive. Larger blocks than the pools keep go straight to malloc.
[[gnu::always_inline]] inline void* pool_allocate(size_t bytes, Pooled kind) {
  if (bytes <= kLargestPooledBlock) [[likely]] {
    ThreadPools& pools = *this_thread.pools;
    ThreadPools::FreeList& list = pools.lists[(bytes - 1) / kPoolGranule];
    if (ThreadPools::Block* block = list.head) [[likely]] {
      list.head = block->next;
      ++list.room;
      pools.count(kind, 1);
      return block;
    }
  }
  return pool_allocate_slowly(bytes, kind);
}

[[gnu::always_inline]] inline void pool_free(void* block, size_t bytes, Pooled kind) noexcept {
  if (bytes <= kLargestPooledBlock) [[likely]] {
    ThreadPools& pools = *this_thread.pools;
    ThreadPools::FreeList& list = pools.lists[(bytes - 1) / kPoolGranule];
    if (list.room != 0) [[likely]] {
      auto* freed = static_cast<ThreadPools::Block*>(block);
      freed->next = list.head;
      list.head = freed;
      --list.room;
      pools.count(kind, -1);
      return;
    }
  }
  pool_free_slowly(block, bytes, kind);
}

// How many blocks of a kind are in use, over all threads.
int64_t live_count(Pooled kind);

// A base that puts a class in the pools.
template <Pooled kKind>
struct PoolAllocated {
  static void* operator new(size_t bytes) { return pool_allocate(bytes, kKind); }
  static void operator delete(void* block, size_t bytes) noexcept { pool_free(block, bytes, kKind); }
};

}  // namespace eagerly
