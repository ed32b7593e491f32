// The short way from a call to its loop, for small tensors that need no conversion.
#include "elementwise.h"

#include "arguments.h"

namespace eagerly::cpu {
namespace {

template <class T>
Loop loop_for(const ElementwiseOp& op) {
  if constexpr (std::is_same_v<T, Bool>) return op.bool_loop;
  if constexpr (std::is_same_v<T, int32_t>) return op.int32_loop;
  if constexpr (std::is_same_v<T, int64_t>) return op.int64_loop;
  return std::is_same_v<T, float> ? op.float_loop : op.double_loop;
}

// Fills in where the operands are, or returns false if a tensor needs converting or lacks one of `flags`.
template <class T, int kArity, bool kHasMasks>
[[gnu::always_inline]] inline bool locate(const ElementwiseOp& op, const eg_value* values, uint32_t flags,
                                          std::array<T, kArity>& numbers, Block& block) {
  uint32_t repeated = 0;
#pragma GCC unroll 8
  for (int k = 0; k <= kArity; ++k) {
    if (k == kArity || values[k].tag == EG_VALUE_TENSOR) [[likely]] {
      const eg_tensor& tensor = *values[k].as.tensor;
      const bool is_mask = kHasMasks && (op.masks >> k & 1) != 0;
      if (tensor.dtype != (is_mask ? EG_BOOL : dtype_of<T>()) || (tensor.flags & flags) != flags) [[unlikely]] {
        return false;
      }
      block.data[k] = static_cast<char*>(tensor.memory) + tensor.offset * (is_mask ? 1 : int64_t{sizeof(T)});
    } else {
      numbers[k] = number_as<T>(values[k]);
      block.data[k] = reinterpret_cast<char*>(&numbers[k]);
      repeated |= 1U << k;
    }
  }
  block.dtype = dtype_of<T>();
  block.repeated = repeated;
  return true;
}

// Takes vectors and matrices whose rows are adjacent elements or one repeated element, as most broadcasts are.
template <class T, int kArity, bool kHasMasks>
[[gnu::noinline]] eg_status run_broadcast(eg_context* context, const eg_value* values, int32_t count) {
  const auto& op = *static_cast<const ElementwiseOp*>(context->kernel_data);
  const eg_tensor& result = *values[kArity].as.tensor;
  const int32_t last = result.rank - 1;
  Block block;
  std::array<T, kArity> numbers;
  if ((last != 0 && last != 1) || !locate<T, kArity, kHasMasks>(op, values, 0, numbers, block)) {
    return run_in_tiles(context, values, count);
  }
#pragma GCC unroll 8
  for (int k = 0; k <= kArity; ++k) {
    if (k != kArity && values[k].tag != EG_VALUE_TENSOR) {
      block.row_strides[k] = 0;
      continue;
    }
    const int64_t* strides = values[k].as.tensor->strides;
    if (strides[last] > 1) return run_in_tiles(context, values, count);
    if (strides[last] == 0) block.repeated |= 1U << k;
    block.row_strides[k] = strides[0] * (kHasMasks && (op.masks >> k & 1) != 0 ? 1 : int64_t{sizeof(T)});
  }
  block.inner = result.sizes[last];
  block.outer = last == 1 ? result.sizes[0] : 1;
  return loop_for<T>(op)(block) ? fail_division_by_zero(context) : EG_OK;
}

template <class T, int kArity, bool kHasMasks>
eg_status run_directly(eg_context* context, const eg_value* values, int32_t count) {
  const auto& op = *static_cast<const ElementwiseOp*>(context->kernel_data);
  Block block;
  std::array<T, kArity> numbers;
  block.inner = values[kArity].as.tensor->numel;
  block.outer = 1;
  if (block.inner >= 2 * op.grain) [[unlikely]] {
    return run_in_tiles(context, values, count);
  }
  if (!locate<T, kArity, kHasMasks>(op, values, EG_TENSOR_CONTIGUOUS, numbers, block)) [[unlikely]] {
    return run_broadcast<T, kArity, kHasMasks>(context, values, count);
  }
  return loop_for<T>(op)(block) ? fail_division_by_zero(context) : EG_OK;
}

template <class T>
eg_kernel_fn kernel_for(const ElementwiseOp& op) {
  switch (op.arity) {
    case 1: return op.masks == 0 ? run_directly<T, 1, false> : run_directly<T, 1, true>;
    case 2: return op.masks == 0 ? run_directly<T, 2, false> : run_directly<T, 2, true>;
    case 3: return op.masks == 0 ? run_directly<T, 3, false> : run_directly<T, 3, true>;
    case 4: return run_directly<T, 4, true>;
    case 5: return run_directly<T, 5, true>;
    default: return run_in_tiles;
  }
}

template <class T>
void register_type(Registrar& registrar, const ElementwiseOp& op, uint32_t narrower_dtypes) {
  if (loop_for<T>(op) == nullptr) return;
  constexpr uint32_t kFlags = EG_KERNEL_CASTS | EG_KERNEL_TAKES_NUMBERS;
  const bool has_own_kernel = std::is_same_v<T, float> && op.small_floats != nullptr;
  registrar.add(op.name, op.signature, 1U << dtype_of<T>(), has_own_kernel ? op.small_floats : kernel_for<T>(op), &op,
                kFlags);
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

eg_status run_floats(eg_context* context, const eg_value* values, int32_t count) {
  return kernel_for<float>(*static_cast<const ElementwiseOp*>(context->kernel_data))(context, values, count);
}

eg_status fail_division_by_zero(eg_context* context) {
  return context->host->fail(context, EG_ERROR, "ZeroDivisionError: integer division by zero");
}

}  // namespace eagerly::cpu
