#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "eagerly/backend.h"

namespace eagerly {

// Keeps one device's freed blocks for reuse, which spares the host page faults and other devices a slow driver call.
// Sizes are rounded up by at most an eighth. Once the cache exceeds its limit, the blocks freed longest ago go back.
class CachingAllocator {
 public:
  static constexpr size_t kDefaultLimit = size_t{1} << 30;

  CachingAllocator(const eg_device& device, int32_t index, size_t limit = kDefaultLimit);
  ~CachingAllocator() { empty_cache(); }
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;

  // Null if the device is exhausted even after the cache was emptied.
  void* allocate(size_t bytes);
  void free(void* memory, size_t bytes);
  void empty_cache();
  size_t cached_bytes();

  // For holding the lock across a fork.
  std::mutex& mutex() { return mutex_; }

 private:
  struct Block {
    void* memory;
    uint64_t freed_at;
  };

  void trim(size_t limit);

  const eg_device& device_;
  int32_t index_;
  size_t limit_;
  std::mutex mutex_;
  std::vector<std::vector<Block>> bins_;
  size_t cached_bytes_ = 0;
  uint64_t clock_ = 0;
};

}  // namespace eagerly
