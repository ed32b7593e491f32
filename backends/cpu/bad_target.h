#pragma once

#include <array>
#include <cinttypes>
#include <cstdio>

#include "eagerly/backend.h"

namespace eagerly::cpu {

[[gnu::cold]] inline eg_status fail_on_target(eg_context* context, int64_t target) {
  std::array<char, 64> message{};
  static_cast<void>(std::snprintf(message.data(), message.size(), "Target %" PRId64 " is out of bounds.", target));
  return context->host->fail(context, EG_INDEX_ERROR, message.data());
}

}  // namespace eagerly::cpu
