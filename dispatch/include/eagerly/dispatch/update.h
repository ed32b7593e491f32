// Running an op that updates lists of tensors, as an optimizer's step does.
#pragma once

#include "eagerly/dispatch/op.h"

namespace eagerly {

// The lists have one length or are empty, and the tensors at one position agree in shape, dtype and device. Everything
// is checked before anything is written. Then each run of positions with one device and dtype takes one kernel, or
// else the composite. The call has no results.
void run_update(const Op& op, const Value* arguments);

}  // namespace eagerly
