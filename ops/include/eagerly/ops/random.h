// Streams of random numbers.
#pragma once

#include <cstdint>

#include "eagerly/dispatch/device.h"

namespace eagerly {

inline constexpr int64_t kWordsPerBlock = 4;

// A place in a stream: its seed, and a count of the Philox blocks that have been used.
struct RandomPosition {
  int64_t seed;
  int64_t offset;
};

// One stream, which serves every device alike. Several threads may use it at once.
class Generator {
 public:
  explicit Generator(uint64_t seed, Device device = {}) : position_{static_cast<int64_t>(seed), 0}, device_(device) {}

  // The one that it was made for, which programs ask in order to place their tensors.
  Device device() const { return device_; }

  RandomPosition position() { return reserve(0); }
  void set_position(RandomPosition position);
  void manual_seed(uint64_t seed) { set_position({static_cast<int64_t>(seed), 0}); }

  // Sets aside enough blocks for that many 32-bit words.
  RandomPosition reserve(int64_t words);

 private:
  RandomPosition position_;
  Device device_;
};

// What an op uses when it is given none. Until it is seeded, its seed comes from the operating system.
Generator& default_generator();

uint64_t entropy_seed();

}  // namespace eagerly
