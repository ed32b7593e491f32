#pragma once

#include <cstdint>

#include "eagerly/backend.h"

namespace eagerly {

// The host's `iterate` service: visits every element of `count` tensors of one shape exactly once, in tiles ordered to
// suit the last tensor. Tiles run on several threads if each thread gets at least `grain` elements.
void iterate(const eg_tensor* const* tensors, int32_t count, int64_t grain, eg_tile_fn visit, void* closure);

}  // namespace eagerly
