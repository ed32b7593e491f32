#pragma once

#include <cstddef>
#include <span>

#include "eagerly/transport.h"

namespace eagerly::mpi {

// Reduces `count` elements of each of two or more sources, from the first to the last. The output may be one of them.
using Fold = void (*)(std::span<const std::byte* const> sources, std::byte* output, size_t count);

// Null if the dtype has no such reduction. 16-bit floats are reduced in float and rounded once.
Fold fold_for(eg_dtype dtype, int32_t reduction);

}  // namespace eagerly::mpi
