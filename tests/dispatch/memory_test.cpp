#include <cstdlib>
#include <cstring>
#include <map>
#include <thread>

#include "fixtures.h"

namespace eagerly {
namespace {

// A device that can hold `capacity` bytes.
struct Heap {
  explicit Heap(size_t bytes) : capacity(bytes) {
    device.data = this;
    device.allocate = [](void* data, int32_t, size_t size) -> void* {
      auto& heap = *static_cast<Heap*>(data);
      if (heap.used() + size > heap.capacity) return nullptr;
      return heap.blocks.emplace(std::malloc(1), size).first->first;
    };
    device.free = [](void* data, int32_t, void* memory) {
      static_cast<Heap*>(data)->blocks.erase(memory);
      std::free(memory);
    };
  }
  size_t used() const {
    size_t total = 0;
    for (const auto& block : blocks) total += block.second;
    return total;
  }

  size_t capacity;
  eg_device device{};
  std::map<void*, size_t> blocks;
};

TEST(CachingAllocator, RoundsUpByAtMostASixteenthAndReusesBlocks) {
  Heap heap(SIZE_MAX);
  CachingAllocator allocator(heap.device, Device());
  for (size_t bytes = 256; bytes < 100'000'000; bytes += bytes / 7) {
    void* memory = allocator.allocate(bytes);
    EXPECT_GE(heap.blocks[memory], bytes);
    EXPECT_LE(heap.blocks[memory], bytes + bytes / 16);
    allocator.free(memory, bytes);
    EXPECT_EQ(allocator.allocate(bytes), memory);
    allocator.free(memory, bytes);
  }
}

TEST(CachingAllocator, EmptiesItsCacheBeforeReportingExhaustion) {
  Heap heap(10'000);
  CachingAllocator allocator(heap.device, Device());
  allocator.free(allocator.allocate(4096), 4096);
  void* large = allocator.allocate(8192);
  ASSERT_NE(large, nullptr);
  EXPECT_EQ(allocator.allocate(4096), nullptr);
  allocator.free(large, 8192);
}

TEST(CachingAllocator, DropsTheOldestBlocksBeyondItsLimit) {
  Heap heap(SIZE_MAX);
  CachingAllocator allocator(heap.device, Device(), /*limit=*/9000);
  for (const size_t bytes : {4096, 2048, 3072, 20'000}) allocator.free(allocator.allocate(bytes), bytes);
  EXPECT_EQ(allocator.stats().cached, 2048 + 3072);
  EXPECT_EQ(heap.used(), 2048 + 3072);
}

using Pools = RuntimeTest;

TEST_F(Pools, AcceptFreesFromOtherThreadsAndOutliveTheirOwn) {
  std::vector<Tensor> made;
  std::thread([&] {
    for (int i = 0; i < 1000; ++i) made.push_back(ops::full({i}, i));
  }).join();
  EXPECT_EQ(values_of(made[3]), Values({3, 3, 3}));
  made.resize(500);
  std::thread([&] { made.clear(); }).join();
}

// Keeps the bytes elsewhere, and the storage absent between uses.
class Swapper final : public Residency {
 public:
  explicit Swapper(Storage& storage) : kept_(storage.bytes()) {
    std::memcpy(kept_.data(), Pin(storage, Access::kRead).memory(), kept_.size());
    storage.manage_with(*this);
    storage.evict();
  }
  void acquire(Storage& storage, Access /*access*/) override {
    if (users_++ > 0) return;
    memory_ = storage.restore();
    std::memcpy(memory_, kept_.data(), kept_.size());
  }
  void release(Storage& storage, Access access) noexcept override {
    if (access == Access::kWrite) std::memcpy(kept_.data(), memory_, kept_.size());
    if (--users_ > 0) return;
    std::memset(memory_, 0xFF, kept_.size());
    storage.evict();
  }

 private:
  std::vector<char> kept_;
  void* memory_ = nullptr;
  int users_ = 0;
};

class ManagedStorage : public RuntimeTest, public ::testing::WithParamInterface<int64_t> {};

TEST_P(ManagedStorage, IsGatheredForEveryReadAndWrite) {
  const int64_t count = GetParam();
  const Tensor tensor = ops::full({count}, 2.0);
  const Tensor last = ops::select(tensor, 0, -1);
  const uint32_t version = tensor.version().get();
  const Swapper swapper(tensor.storage());
  EXPECT_EQ(item(last).real(), 2);
  EXPECT_EQ(item(ops::sum(tensor * tensor)).real(), 4.0 * count);
  EXPECT_EQ(item(ops::sum(ops::cat({tensor, tensor}))).real(), 4.0 * count);
  EXPECT_EQ(tensor.version().get(), version);
  ops::add_(tensor, 1);
  ops::fill_(last, 5);
  ops::neg_out({tensor}, ops::clone(tensor));
  EXPECT_EQ(item(ops::sum(tensor)).real(), -3.0 * count - 2);
  EXPECT_FALSE(tensor.storage().is_resident());
}

TEST_P(ManagedStorage, CannotBeEvictedWhilePinned) {
  const Tensor tensor = ops::ones({GetParam()});
  const Swapper swapper(tensor.storage());
  const Pin pin(tensor.storage(), Access::kRead);
  EXPECT_TRUE(raises("cannot be evicted", [&] { tensor.storage().evict(); }));
}

INSTANTIATE_TEST_SUITE_P(InlineCachedAndLong, ManagedStorage, ::testing::Values(3, 1000, 100'000));

}  // namespace
}  // namespace eagerly
