#pragma once

#include <string_view>

#include "eagerly/dispatch/tensor.h"

namespace eagerly::ops {

inline void require_channels_last_rank(const Tensor& tensor, std::string_view format) {
  const int64_t rank = format == "channels_last" ? 4 : 5;
  require(tensor.rank() == rank, "{} needs a tensor of {} dimensions, got the shape {}", format, rank, tensor.shape());
}

}  // namespace eagerly::ops
