// The stream of random numbers: a seed, and a count of the Philox blocks that have been used.
#pragma once

#include <cstdint>

namespace eagerly::ops {

inline constexpr int64_t kWordsPerBlock = 4;

// A place in the stream.
struct RandomPosition {
  int64_t seed;
  int64_t offset;
};

// Restarts the stream. Until this is called, the seed comes from the operating system.
void manual_seed(uint64_t seed);
uint64_t initial_seed();
// Sets aside enough blocks for that many 32-bit words.
RandomPosition reserve_random_words(int64_t words);

}  // namespace eagerly::ops
