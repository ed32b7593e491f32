#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "eagerly/backend.h"
#include "eagerly/dispatch/device.h"
#include "eagerly/dispatch/spin_lock.h"

namespace eagerly {

struct MemoryStats {
  size_t allocated = 0;  // in bytes, after rounding
  size_t peak_allocated = 0;
  size_t cached = 0;
};

// Keeps one device's freed blocks for reuse, which spares the host page faults and other devices a slow driver call.
// Sizes are rounded up by at most a sixteenth. Once the cache exceeds its limit, the blocks freed longest ago go back.
//
// While a device has one stream, a freed block can be reused at once, since its next use is queued after its last.
// With several, it is held back until every stream but the one that wants it has finished the work that it had when
// the block was freed.
class CachingAllocator {
 public:
  static constexpr size_t kDefaultLimit = size_t{1} << 30;

  CachingAllocator(const eg_device& callbacks, Device device, size_t limit = kDefaultLimit);
  ~CachingAllocator();
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;

  // Null if the device is exhausted even after the cache was emptied.
  void* allocate(size_t bytes);
  void free(void* memory, size_t bytes);
  void empty_cache();
  // Must come before the device's second stream is used.
  void share_among_streams();

  MemoryStats stats();
  void reset_peak();

  // For holding the lock across a fork.
  SpinLock& mutex() { return mutex_; }

 private:
  struct Block {
    void* memory;
    uint64_t freed_at;
  };
  struct Quarantine;

  void* take(size_t bin);
  void* allocate_anew(size_t bytes);
  void count_allocation(size_t size);
  void hold_back(void* memory, size_t bin);
  void* reclaim(bool waits, std::optional<size_t> wanted_bin);
  void trim(size_t limit);
  void give_back(const std::vector<void*>& blocks) const;

  const eg_device& callbacks_;
  Device device_;
  size_t limit_;
  SpinLock mutex_;  // never held while a backend's function runs, which may need the embedding's lock
  std::vector<std::vector<Block>> bins_;
  MemoryStats stats_;
  uint64_t clock_ = 0;
  std::unique_ptr<Quarantine> quarantine_;  // null while there is one stream
};

}  // namespace eagerly
