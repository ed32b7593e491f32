// The short way from a call to its loop, for small tensors that need no conversion.
#include "backends/cpu/elementwise.h"

#include <string_view>

#include "backends/cpu/arguments.h"

namespace eagerly::cpu {
namespace {

template <class T>
Loop loop_for(const ElementwiseOp& op) {
  if constexpr (std::is_same_v<T, Bool>) return op.bool_loop;
  if constexpr (std::is_same_v<T, int32_t>) return op.int32_loop;
  if constexpr (std::is_same_v<T, int64_t>) return op.int64_loop;
  return std::is_same_v<T, float> ? op.float_loop : op.double_loop;
}

// Describes a vector or matrix whose rows are adjacent elements or one repeated element, as most broadcasts are.
[[gnu::always_inline]] inline bool describe_rows(const eg_tensor& tensor, int64_t size, int k, Block& block) {
  if (tensor.rank > 2 || tensor.rank == 0) return false;
  const int64_t step = tensor.strides[tensor.rank - 1];
  if (step > 1) return false;
  block.repeated |= static_cast<uint32_t>(step == 0) << k;
  block.row_strides[k] = tensor.strides[0] * size;
  return true;
}

template <class T, int kArity>
eg_status run_directly(eg_context* context, const eg_value* values, int32_t count) {
  const auto& op = *static_cast<const ElementwiseOp*>(context->kernel_data);
  const eg_tensor& result = *values[kArity].as.tensor;
  if (result.numel >= 2 * op.grain) return run_in_tiles(context, values, count);

  Block block;
  std::array<T, kArity> numbers;
  block.dtype = dtype_of<T>();
  block.repeated = 0;
  uint32_t shared_flags = EG_TENSOR_CONTIGUOUS;
#pragma GCC unroll 8
  for (int k = 0; k <= kArity; ++k) {
    if (k == kArity || values[k].tag == EG_VALUE_TENSOR) {
      const eg_tensor& tensor = *values[k].as.tensor;
      const bool is_mask = (op.masks >> k & 1) != 0;
      if (tensor.dtype != (is_mask ? EG_BOOL : dtype_of<T>())) return run_in_tiles(context, values, count);
      block.data[k] = static_cast<char*>(tensor.memory) + tensor.offset * (is_mask ? 1 : int64_t{sizeof(T)});
      shared_flags &= tensor.flags;
    } else {
      numbers[k] = number_as<T>(values[k]);
      block.data[k] = reinterpret_cast<char*>(&numbers[k]);
      block.repeated |= 1U << k;
    }
  }

  block.inner = result.numel;
  block.outer = 1;
  if (shared_flags == 0) {
#pragma GCC unroll 8
    for (int k = 0; k <= kArity; ++k) {
      block.row_strides[k] = 0;
      if (k != kArity && values[k].tag != EG_VALUE_TENSOR) continue;
      const int64_t size = (op.masks >> k & 1) != 0 ? 1 : sizeof(T);
      if (!describe_rows(*values[k].as.tensor, size, k, block)) return run_in_tiles(context, values, count);
    }
    block.inner = result.sizes[result.rank - 1];
    block.outer = result.rank == 2 ? result.sizes[0] : 1;
  }
  return loop_for<T>(op)(block) ? fail_division_by_zero(context) : EG_OK;
}

template <class T>
eg_kernel_fn kernel_for(int32_t arity) {
  switch (arity) {
    case 1: return run_directly<T, 1>;
    case 2: return run_directly<T, 2>;
    case 3: return run_directly<T, 3>;
    case 4: return run_directly<T, 4>;
    case 5: return run_directly<T, 5>;
    default: return run_in_tiles;
  }
}

// A tensor of negative exponents truncates instead, as in PyTorch.
eg_status run_integer_power(eg_context* context, const eg_value* values, int32_t count) {
  if (values[1].tag == EG_VALUE_INT && values[1].as.integer < 0) {
    return context->host->fail(context, EG_ERROR, "Integers to negative integer powers are not allowed.");
  }
  return context->dtype == EG_INT64 ? run_directly<int64_t, 2>(context, values, count)
                                    : run_in_tiles(context, values, count);
}

template <class T>
void register_type(Registrar& registrar, const ElementwiseOp& op, uint32_t narrower_dtypes) {
  if (loop_for<T>(op) == nullptr) return;
  constexpr uint32_t kFlags = EG_KERNEL_CASTS | EG_KERNEL_TAKES_NUMBERS;
  if (std::is_integral_v<T> && std::string_view(op.name) == "pow") {
    return registrar.add(op.name, op.signature, 1U << dtype_of<T>() | narrower_dtypes, run_integer_power, &op, kFlags);
  }
  registrar.add(op.name, op.signature, 1U << dtype_of<T>(), kernel_for<T>(op.arity), &op, kFlags);
  registrar.add(op.name, op.signature, narrower_dtypes, run_in_tiles, &op, kFlags);
}

}  // namespace

void register_elementwise(Registrar& registrar, const ElementwiseOp& op) {
  register_type<Bool>(registrar, op, 0);
  register_type<int32_t>(registrar, op, 1U << EG_UINT8 | 1U << EG_INT8 | 1U << EG_INT16);
  register_type<int64_t>(registrar, op, 0);
  register_type<float>(registrar, op, 1U << EG_FLOAT16 | 1U << EG_BFLOAT16);
  register_type<double>(registrar, op, 0);
}

eg_status fail_division_by_zero(eg_context* context) {
  return context->host->fail(context, EG_ERROR, "ZeroDivisionError: integer division by zero");
}

}  // namespace eagerly::cpu
