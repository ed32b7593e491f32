#include "eagerly/dispatch/caching_allocator.h"

#include <algorithm>
#include <bit>

namespace eagerly {
namespace {

// Each power of two is divided into eight bins.
constexpr size_t kStepBits = 3;
constexpr size_t kSteps = size_t{1} << kStepBits;
constexpr size_t kSmallestBlock = 256;
constexpr size_t kBinCount = 64 * kSteps;

size_t bin_of(size_t bytes) {
  const size_t last = std::max(bytes, kSmallestBlock) - 1;
  const size_t shift = std::bit_width(last) - 1 - kStepBits;
  return shift * kSteps + (last >> shift) - kSteps;
}

size_t size_of(size_t bin) { return (kSteps + bin % kSteps + 1) << (bin / kSteps); }

}  // namespace

CachingAllocator::CachingAllocator(const eg_device& device, int32_t index, size_t limit)
    : device_(device), index_(index), limit_(limit), bins_(kBinCount) {}

void* CachingAllocator::allocate(size_t bytes) {
  const size_t bin = bin_of(bytes);
  if (const std::lock_guard lock(mutex_); !bins_[bin].empty()) {
    void* memory = bins_[bin].back().memory;
    bins_[bin].pop_back();
    cached_bytes_ -= size_of(bin);
    return memory;
  }
  // A block that will never be cached gains nothing from rounding.
  const size_t size = size_of(bin) > limit_ ? bytes : size_of(bin);
  if (void* memory = device_.allocate(device_.data, index_, size)) return memory;
  empty_cache();
  return device_.allocate(device_.data, index_, size);
}

void CachingAllocator::free(void* memory, size_t bytes) {
  const size_t bin = bin_of(bytes);
  if (size_of(bin) > limit_) return device_.free(device_.data, index_, memory);
  const std::lock_guard lock(mutex_);
  bins_[bin].push_back({memory, ++clock_});
  cached_bytes_ += size_of(bin);
  // Trimming well below the limit spreads its cost over many frees.
  if (cached_bytes_ > limit_) trim(limit_ - limit_ / 4);
}

void CachingAllocator::empty_cache() {
  const std::lock_guard lock(mutex_);
  trim(0);
}

size_t CachingAllocator::cached_bytes() {
  const std::lock_guard lock(mutex_);
  return cached_bytes_;
}

void CachingAllocator::trim(size_t limit) {
  std::vector<size_t> dropped(kBinCount, 0);
  std::vector<size_t> filled;
  for (size_t bin = 0; bin < kBinCount; ++bin) {
    if (!bins_[bin].empty()) filled.push_back(bin);
  }
  const auto oldest_in = [&](size_t bin) {
    return dropped[bin] < bins_[bin].size() ? bins_[bin][dropped[bin]].freed_at : UINT64_MAX;
  };
  while (cached_bytes_ > limit) {
    const size_t bin = *std::ranges::min_element(filled, {}, oldest_in);
    device_.free(device_.data, index_, bins_[bin][dropped[bin]++].memory);
    cached_bytes_ -= size_of(bin);
  }
  for (const size_t bin : filled) {
    bins_[bin].erase(bins_[bin].begin(), bins_[bin].begin() + static_cast<ptrdiff_t>(dropped[bin]));
  }
}

}  // namespace eagerly
