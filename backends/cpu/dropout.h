// The mask of _dropout, which attention uses too. A factor depends only on its position, so it can be made again.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "arguments.h"
#include "simd/random.h"

namespace eagerly::cpu {

class DropoutMask {
 public:
  static constexpr int64_t kChunk = 1024;

  // `values` are the probability, the seed and the offset.
  DropoutMask(const RandomLoops& loops, const eg_value* values)
      : loops_(loops),
        probability_(values[0].as.real),
        seed_(static_cast<uint64_t>(values[1].as.integer)),
        offset_(static_cast<uint64_t>(values[2].as.integer)) {}

  [[nodiscard]] bool drops_any() const { return probability_ > 0; }

  // Multiplies up to kChunk elements by the factors from position `first` on. `result` may be `input`.
  template <class T>
  void apply(const T* input, T* result, int64_t first, int64_t count) const {
    const auto threshold = static_cast<uint32_t>(std::min(probability_ * 0x1p32, 0x1p32 - 1));
    const auto scale = static_cast<T>(probability_ < 1 ? 1 / (1 - probability_) : 0);
    const int64_t skipped = first % 4;
    alignas(64) std::array<uint32_t, kChunk + kRandomBatch> words;
    loops_.words(seed_, offset_ + first / 4, divide_up(skipped + count, kRandomBatch) * kRandomBatch, words.data());
    for (int64_t i = 0; i < count; ++i) result[i] = input[i] * (words[skipped + i] < threshold ? T{0} : scale);
  }

 private:
  const RandomLoops& loops_;
  double probability_;
  uint64_t seed_;
  uint64_t offset_;
};

}  // namespace eagerly::cpu
