// Running the ops that are not elementwise.
#pragma once

#include "eagerly/dispatch/op.h"

namespace eagerly {

// Runs the op's body, else its kernel, else its composite. Only the ops within a composite can record.
void execute(const Op& op, const Value* arguments, Results& out);
// Runs the composite even where there is a kernel, so that gradients can flow through it.
void decompose(const Op& op, const Value* arguments, Results& out);

// The tensor itself if it has that dtype and device, and otherwise a copy that records.
Tensor convert(const Tensor& tensor, DType dtype, Device device);
inline Tensor convert(const Tensor& tensor, DType dtype) { return convert(tensor, dtype, tensor.device()); }

// Raises unless a result can be stored in the output of an in-place or out= form.
void require_storable(const Op& op, IntList shape, DType dtype, Device device, const Tensor& output);

[[noreturn]] void fail_on_mixed_devices(const Op& op, Device first, Device second);
[[noreturn]] void fail_on_dtype(const Op& op, DType dtype);

}  // namespace eagerly
