// Runs elementwise ops. The generated code supplies each op's loops, and everything else here is shared.
#pragma once

#include <array>
#include <cstdint>

#include "eagerly/backend.h"
#include "registrar.h"

namespace eagerly::cpu {

// The work for one call of a loop: `outer` rows of `inner` adjacent elements, in the type that the loop computes in
// (bool for masks). The result follows the inputs.
struct Block {
  int64_t inner;
  int64_t outer;
  eg_dtype dtype;     // the context's
  uint32_t repeated;  // bit k: input k has one element for each row
  // C arrays, because std::array's accessors, in a thousand loops, slow the build.
  char* data[EG_MAX_OPERANDS];
  int64_t row_strides[EG_MAX_OPERANDS];  // in bytes, and read only if there are several rows
};

// Returns whether it divided an integer by zero.
using Loop = bool (*)(const Block& block);

struct ElementwiseOp {
  const char* name;
  const char* signature;
  int32_t arity;
  uint32_t masks;  // bit k: operand k, which may be the result, is a mask
  int64_t grain;
  // Null for the categories that the op does not have.
  Loop bool_loop;
  Loop int32_loop;  // also for the narrower integers
  Loop int64_loop;
  Loop float_loop;  // also for the 16-bit floats
  Loop double_loop;
  // A whole kernel for float32, or null. It passes all but the simplest calls on to `run_floats`.
  eg_kernel_fn small_floats;
};

// `op` must outlive the backend. These two are exported for the loops of op packs.
[[gnu::visibility("default")]] void register_elementwise(Registrar& registrar, const ElementwiseOp& op);

[[gnu::visibility("default")]] eg_status run_floats(eg_context* context, const eg_value* values, int32_t count);

// Takes any call: any layout, any mix of dtypes, and any size.
eg_status run_in_tiles(eg_context* context, const eg_value* values, int32_t count);

eg_status fail_division_by_zero(eg_context* context);

}  // namespace eagerly::cpu
