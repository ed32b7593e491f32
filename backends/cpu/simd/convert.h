#pragma once

#include <array>
#include <cstdint>

#include "element.h"
#include "target.h"
#include "transfer.h"

namespace eagerly::cpu {

struct Converters {
  using Convert = void (*)(void* to, const void* from, int64_t count);
  using Copy = void (*)(const Plane& to, const Plane& from, int64_t inner, int64_t outer);

  std::array<std::array<Convert, kDtypeCount>, kDtypeCount> convert;  // by the dtypes of `to` and `from`
  std::array<Copy, kDtypeCount> copy;                                 // within one dtype
};

const Converters& converters_for(Target target);

}  // namespace eagerly::cpu
