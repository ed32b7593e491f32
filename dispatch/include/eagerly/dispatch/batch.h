// Running many calls of one elementwise op with a device's _foreach_ kernel. Nothing here records or bumps a version.
#pragma once

#include "eagerly/dispatch/op.h"

namespace eagerly {

// `calls` holds the arguments of each call, one call after another.

// Raises if any call that wrote to its first argument would.
void check_inplace_batch(const Op& op, std::span<const Value> calls);

// Groups the calls by device and dtype, and runs each group that has a kernel. Returns the result of each call, which
// is its first argument if `inplace`, or an undefined tensor for a call that is left to be made alone.
// Returns nothing if all are.
std::vector<Tensor> run_batches(const Op& op, std::span<const Value> calls, bool inplace);

}  // namespace eagerly
