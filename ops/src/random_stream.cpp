#include <pthread.h>

#include <mutex>
#include <random>

#include "eagerly/ops/random.h"

namespace eagerly::ops {
namespace {

constinit std::mutex mutex;

RandomPosition& position() {
  static RandomPosition current = [] {
    const auto unlock = [] { mutex.unlock(); };
    pthread_atfork([] { mutex.lock(); }, unlock, unlock);
    std::random_device entropy;
    return RandomPosition{static_cast<int64_t>(uint64_t{entropy()} << 32 | entropy()), 0};
  }();
  return current;
}

}  // namespace

void manual_seed(uint64_t seed) {
  RandomPosition& current = position();
  const std::lock_guard lock(mutex);
  current = {static_cast<int64_t>(seed), 0};
}

uint64_t initial_seed() { return static_cast<uint64_t>(reserve_random_words(0).seed); }

RandomPosition reserve_random_words(int64_t words) {
  RandomPosition& current = position();
  const std::lock_guard lock(mutex);
  const RandomPosition start = current;
  const auto blocks = static_cast<uint64_t>((words + kWordsPerBlock - 1) / kWordsPerBlock);
  current.offset = static_cast<int64_t>(static_cast<uint64_t>(current.offset) + blocks);
  return start;
}

}  // namespace eagerly::ops
