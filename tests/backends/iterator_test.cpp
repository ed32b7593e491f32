#include "eagerly/dispatch/iterator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "eagerly/dispatch/threads.h"

namespace eagerly {
namespace {

using Sizes = std::vector<int64_t>;

constexpr int64_t kOneThread = std::numeric_limits<int64_t>::max();

struct View {
  Sizes sizes;
  Sizes strides;
  void* memory = nullptr;

  [[nodiscard]] int64_t numel() const { return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies()); }

  [[nodiscard]] int64_t offset_of(int64_t flat) const {
    int64_t offset = 0;
    for (size_t dim = sizes.size(); dim-- > 0; flat /= sizes[dim]) offset += flat % sizes[dim] * strides[dim];
    return offset;
  }

  [[nodiscard]] eg_tensor describe() const {
    const auto rank = static_cast<int32_t>(sizes.size());
    return {sizeof(eg_tensor), EG_INT64, rank, 0, memory, 0, numel(), sizes.data(), strides.data()};
  }
};

void iterate_pair(const View& input, const View& result, int64_t grain, eg_tile_fn visit, void* closure) {
  const eg_tensor first = input.describe();
  const eg_tensor second = result.describe();
  const std::array<const eg_tensor*, 2> tensors{&first, &second};
  iterate(tensors.data(), 2, grain, visit, closure);
}

// Each tile's rows and columns.
std::vector<Sizes> tile_shapes(const View& input, const View& result) {
  std::vector<Sizes> shapes;
  const auto record = [](void* closure, const eg_tile* tile) {
    static_cast<std::vector<Sizes>*>(closure)->push_back({tile->outer, tile->inner});
  };
  iterate_pair(input, result, kOneThread, record, &shapes);
  return shapes;
}

void accumulate(void* /*closure*/, const eg_tile* tile) {
  for (int64_t row = 0; row < tile->outer; ++row) {
    for (int64_t i = 0; i < tile->inner; ++i) {
      const auto element = [&](int k) {
        return reinterpret_cast<int64_t*>(tile->data[k] + row * tile->outer_strides[k] + i * tile->inner_strides[k]);
      };
      *element(1) += *element(0);
    }
  }
}

// The dimensions in any order in memory, some with gaps. Returns how many elements that spans.
int64_t choose_strides(View& view, bool may_broadcast, std::mt19937& random) {
  std::vector<size_t> order(view.sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  view.strides.assign(order.size(), 0);
  int64_t span = 1;
  for (const size_t dim : order) {
    if (may_broadcast && random() % 4 == 0) continue;
    view.strides[dim] = span + (random() % 4 == 0 ? 1 : 0);
    span = view.strides[dim] * view.sizes[dim];
  }
  return span;
}

class IteratorTest : public testing::Test {
 protected:
  void SetUp() override { set_thread_count(3); }
  void TearDown() override { set_thread_count(previous_count_); }

 private:
  int32_t previous_count_ = thread_count();
};

TEST_F(IteratorTest, PairsEveryElementExactlyOnce) {
  std::mt19937 random(0);
  for (int trial = 0; trial < 400; ++trial) {
    View input;
    for (int dim = 0; dim < trial % 5; ++dim) input.sizes.push_back(1 + random() % (dim < 2 ? 140 : 3));
    std::shuffle(input.sizes.begin(), input.sizes.end(), random);
    View result = input;
    Sizes source(choose_strides(input, true, random));
    Sizes totals(choose_strides(result, false, random));
    std::iota(source.begin(), source.end(), 1);
    input.memory = source.data();
    result.memory = totals.data();
    Sizes expected = totals;
    for (int64_t i = 0; i < input.numel(); ++i) expected[result.offset_of(i)] = source[input.offset_of(i)];

    iterate_pair(input, result, trial % 2 == 0 ? kOneThread : 10, accumulate, nullptr);
    ASSERT_EQ(totals, expected) << "trial " << trial;
  }
}

TEST_F(IteratorTest, MergesDimensionsThatAreAdjacentInAnyOrder) {
  const View permuted{{3, 1, 4, 5}, {1, 99, 15, 3}};
  EXPECT_EQ(tile_shapes(permuted, permuted), (std::vector<Sizes>{{1, 60}}));
}

TEST_F(IteratorTest, GivesABroadcastRowAsOneTile) {
  EXPECT_EQ(tile_shapes({{2, 3, 4}, {0, 0, 1}}, {{2, 3, 4}, {12, 4, 1}}), (std::vector<Sizes>{{6, 4}}));
}

TEST_F(IteratorTest, CutsATransposeIntoSquares) {
  std::vector<int64_t> memory(128 * 128);
  EXPECT_EQ(tile_shapes({{128, 128}, {1, 128}, memory.data()}, {{128, 128}, {128, 1}, memory.data()}),
            std::vector<Sizes>(4, {64, 64}));
}

TEST_F(IteratorTest, VisitsNothingInAnEmptyTensor) {
  const View empty{{3, 0}, {1, 1}};
  EXPECT_TRUE(tile_shapes(empty, empty).empty());
}

TEST_F(IteratorTest, CountsBeyond32BitsOnEveryThread) {
  const View huge{{int64_t{1} << 20, (int64_t{1} << 20) + 1}, {0, 0}};
  std::array<std::atomic<int64_t>, 2> elements_and_tiles{};
  const auto count = [](void* closure, const eg_tile* tile) {
    auto* counts = static_cast<std::atomic<int64_t>*>(closure);
    counts[0] += tile->inner * tile->outer;
    ++counts[1];
  };
  iterate_pair(huge, huge, 1, count, elements_and_tiles.data());
  EXPECT_EQ(elements_and_tiles[0], huge.numel());
  EXPECT_EQ(elements_and_tiles[1], 3);
}

TEST_F(IteratorTest, TheThreadCountHoldsOnOtherThreads) {
  int32_t seen = 0;
  std::thread([&] { seen = thread_count(); }).join();
  EXPECT_EQ(seen, 3);
}

}  // namespace
}  // namespace eagerly
