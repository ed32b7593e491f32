#pragma once

#include <array>
#include <cinttypes>
#include <cstdio>

#include "eagerly/backend.h"

namespace eagerly::cpu {

[[gnu::cold]] inline eg_status fail_on_index(eg_context* context, int64_t index, int64_t dim, int64_t size) {
  std::array<char, 160> message{};
  static_cast<void>(std::snprintf(message.data(), message.size(),
                                  "index %" PRId64 " is out of bounds for dimension %" PRId64 " with size %" PRId64,
                                  index, dim, size));
  return context->host->fail(context, EG_INDEX_ERROR, message.data());
}

}  // namespace eagerly::cpu
