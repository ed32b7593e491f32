// The steps from an elementwise call's plan to its kernel, which single calls and batches share.
#pragma once

#include "eagerly/dispatch/elementwise.h"

namespace eagerly {

using StandIns = SmallVector<Tensor, EG_MAX_OPERANDS>;

// The result is laid out like the first operand that is not broadcast.
Tensor allocate_result(const Op& op, const ElementwisePlan& plan);
// Whether a kernel may write to an existing output, rather than to a new result that is then copied.
bool can_write_directly(const Op& op, const ElementwisePlan& plan, const Tensor& output);
// Whether a number or a 0-d factor would lose digits as a 16-bit tensor for this kernel. The call then runs in float32.
bool would_round_a_number(const Op& op, const ElementwisePlan& plan, const Kernel& kernel);
// Writes the arguments as a kernel with these flags takes them, and then the output. They borrow from `stand_ins`.
void prepare_values(const Op& op, const ElementwisePlan& plan, uint32_t flags, const Tensor& output, Value* values,
                    StandIns& stand_ins);

}  // namespace eagerly
