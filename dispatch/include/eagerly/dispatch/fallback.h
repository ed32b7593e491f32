// The last resort for an op that has neither a kernel nor a decomposition on its device.
#pragma once

#include "eagerly/dispatch/op.h"

namespace eagerly {

// A kernel for `device` that copies the operands to the host, runs the CPU's kernel, and copies the results back.
// Warns or raises first, as EAGERLY_CPU_FALLBACK says.
Kernel cpu_round_trip(const Op& op, Device device, DType dtype);

[[noreturn]] void fail_without_kernel(const Op& op, Device device, DType dtype);

}  // namespace eagerly
