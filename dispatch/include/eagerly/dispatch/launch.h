// Calling a kernel.
#pragma once

#include <span>

#include "eagerly/dispatch/op.h"

namespace eagerly {

// Below this many elements in all, a kernel is over sooner than other threads could make use of the embedding's lock.
inline constexpr int64_t kLongKernelElements = 1 << 15;

struct KernelExtras;

struct KernelContext : eg_context {
  Device device;
  KernelExtras* extras = nullptr;  // made by the first service that needs to keep something
};

// Frees the extras, and raises if the kernel failed. Returns false if it declined.
bool finish_kernel(const char* name, KernelContext& context, eg_status status);

[[gnu::always_inline]] inline KernelContext make_context(const Kernel& kernel, Device device, DType dtype) {
  return {{sizeof(eg_context), static_cast<eg_dtype>(dtype), device.index, &host_services,
           backend_of(device).device.data, kernel.data},
          device};
}

// For a short kernel on storage that is not managed. Returns false if the kernel declined.
[[gnu::always_inline]] inline bool launch_directly(const Op& op, const Kernel& kernel, Device device, DType dtype,
                                                   std::span<const Value> values) {
  KernelContext context = make_context(kernel, device, dtype);
  eg_status status = EG_OK;
  try {
    status = kernel.run(&context, values[0].raw(), static_cast<int32_t>(values.size()));
  } catch (const std::exception&) {  // from a kernel in a pack or in Python, or from a trip to the CPU
    finish_kernel(op.name, context, EG_OK);
    throw;
  }
  if (status == EG_OK && context.extras == nullptr) [[likely]] {
    return true;
  }
  return finish_kernel(op.name, context, status);
}

// Pins managed storage and, for a long kernel, unlocks the embedding. `values` are the op's arguments and results.
bool launch(const Op& op, const Kernel& kernel, Device device, DType dtype, std::span<const Value> values);

// The host services that act on a context.
eg_status record_kernel_failure(eg_context* context, eg_status status, const char* message) noexcept;
void* allocate_scratch(eg_context* context, size_t bytes) noexcept;

}  // namespace eagerly
