// The equation of an einsum.
#pragma once

#include <string_view>

#include "eagerly/dispatch/tensor.h"

namespace eagerly::ops {

// A label is 0 to 25 for `A` to `Z` and 26 to 51 for `a` to `z`. The dimensions under an ellipsis count on from there,
// starting with the last.
inline constexpr int64_t kLetterCount = 52;
inline constexpr int64_t kLabelCount = 2 * kMaxRank;

struct Subscripts {
  SmallVector<Shape, 3> operands;  // a label for each dimension
  Shape output;
};

Subscripts parse_subscripts(std::string_view equation, TensorList operands);

std::string describe_label(int64_t label);

}  // namespace eagerly::ops
