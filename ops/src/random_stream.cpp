#include <pthread.h>

#include <mutex>
#include <random>

#include "eagerly/ops/random.h"

namespace eagerly {
namespace {

constinit std::mutex mutex;
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });

}  // namespace

void Generator::set_position(RandomPosition position) {
  const std::lock_guard lock(mutex);
  position_ = position;
}

RandomPosition Generator::reserve(int64_t words) {
  const std::lock_guard lock(mutex);
  const RandomPosition start = position_;
  const auto blocks = static_cast<uint64_t>((words + kWordsPerBlock - 1) / kWordsPerBlock);
  position_.offset = static_cast<int64_t>(static_cast<uint64_t>(position_.offset) + blocks);
  return start;
}

Generator& default_generator() {
  static Generator generator(entropy_seed());
  return generator;
}

uint64_t entropy_seed() {
  std::random_device entropy;
  return uint64_t{entropy()} << 32 | entropy();
}

}  // namespace eagerly
