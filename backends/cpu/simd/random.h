// Philox4x32-10 and the distributions on top of it, as the specs of _philox, _uniform and _normal define them.
#pragma once

#include <cstdint>

#include "target.h"

namespace eagerly::cpu {

// The loops have no tails, so their buffers are padded to a multiple of this many words: two of the widest vectors.
constexpr int64_t kRandomBatch = 32;

struct RandomLoops {
  void (*words)(uint64_t key, uint64_t counter, int64_t count, uint32_t* out);
  void (*uniform_floats)(const uint32_t* words, int64_t count, int precision, float* out);
  void (*uniform_doubles)(const uint32_t* words, int64_t count, double* out);
  // In place, from uniform numbers.
  void (*normal_floats)(float* values, int64_t count);
  void (*normal_doubles)(double* values, int64_t count);
};

const RandomLoops& random_loops_for(Target target);

}  // namespace eagerly::cpu
