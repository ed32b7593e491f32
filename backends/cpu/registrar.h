#pragma once

#include <cstdint>

#include "eagerly/backend.h"
#include "target.h"

namespace eagerly::cpu {

// The dtypes that most kernels compute in float, in double and in int64.
constexpr uint32_t kFloatDtypes = 1U << EG_FLOAT16 | 1U << EG_BFLOAT16 | 1U << EG_FLOAT32;
constexpr uint32_t kDoubleDtypes = 1U << EG_FLOAT64;
constexpr uint32_t kIntegerDtypes = EG_DTYPES_BOOL | EG_DTYPES_INT;

// Hands kernels to the host, and remembers the first refusal.
class Registrar {
 public:
  Registrar(const eg_host& host, int32_t device_id, Target target)
      : host_(&host), device_id_(device_id), target_(target) {}

  [[gnu::visibility("default")]] void add(const char* op, const char* signature, uint32_t dtypes, eg_kernel_fn run,
                                          const void* data = nullptr, uint32_t flags = 0);

  [[nodiscard]] Target target() const { return target_; }
  [[nodiscard]] eg_status status() const { return status_; }

 private:
  const eg_host* host_;
  int32_t device_id_;
  Target target_;
  eg_status status_ = EG_OK;
};

}  // namespace eagerly::cpu
