// Running elementwise ops: promotion, broadcasting, and the kernel or else the formula. Nothing here records.
#pragma once

#include <array>

#include "eagerly/dispatch/launch.h"

namespace eagerly {

// A call after its checks. Numbers among the arguments are converted for `compute`.
struct ElementwisePlan {
  ElementwisePlan(const Op& op, const Value* given);

  std::array<Value, EG_MAX_OPERANDS> arguments;
  Shape shape;
  Device device;
  DType compute;
  DType result;
};

Tensor run_elementwise(const Op& op, const Value* arguments);
// The output must have the broadcast shape, and a dtype of the result's kind or a higher one.
void run_elementwise_into(const Op& op, const Value* arguments, const Tensor& output);
// Computes the op by calling those in its formula, each of which records if gradients are on.
Tensor run_formula(const Op& op, const ElementwisePlan& plan);

// Whether a number can go to a kernel of this dtype as it is.
[[gnu::always_inline]] inline bool needs_no_conversion(const Value& number, DType dtype) {
  if (dtype >= DType::kFloat32) return true;
  if (number.tag() != EG_VALUE_INT || dtype == DType::kBool || is_floating(dtype)) return false;
  return dtype == DType::kInt64 || static_cast<uint64_t>(number.integer()) <= INT8_MAX;
}

// The common call: small contiguous tensors that agree in shape, dtype and device. If this is one, returns the first
// tensor, and the kernel through `kernel`; otherwise null.
[[gnu::always_inline]] inline const Tensor* uniform_call(const Op& op, std::span<const Value> arguments,
                                                         const Kernel*& kernel) {
  const Tensor* first = nullptr;
  bool has_numbers = false;
  for (const Value& argument : arguments) {
    if (!argument.is_tensor()) {
      has_numbers = true;
      continue;
    }
    const Tensor& tensor = argument.tensor();
    if (!tensor.is_contiguous() || tensor.storage().is_managed()) return nullptr;
    if (first == nullptr) {
      first = &tensor;
    } else if (tensor.dtype() != first->dtype() || tensor.device() != first->device() ||
               !same_shape(tensor.shape(), first->shape())) {
      return nullptr;
    }
  }
  if (first == nullptr || op.mask_params != 0 || first->numel() == 0 || first->numel() >= kLongKernelElements / 4) {
    return nullptr;
  }
  kernel = &backend_of(first->device()).kernel(op.id, first->dtype());
  if (kernel->run == nullptr) return nullptr;
  if (has_numbers) {
    if ((kernel->flags & EG_KERNEL_TAKES_NUMBERS) == 0) return nullptr;
    for (const Value& argument : arguments) {
      if (!argument.is_tensor() && !needs_no_conversion(argument, first->dtype())) return nullptr;
    }
  }
  return first;
}

// `run_elementwise`, with the common call inlined for a known number of arguments.
template <size_t kCount>
[[gnu::always_inline]] inline Tensor run_elementwise(const Op& op, const Value* arguments) {
  const Kernel* kernel = nullptr;
  if (const Tensor* first = uniform_call(op, {arguments, kCount}, kernel)) [[likely]] {
    Tensor result =
        allocate_tensor(first->shape(), op.has(Op::kReturnsBool) ? DType::kBool : first->dtype(), first->device());
    std::array<Value, kCount + 1> values;
    for (size_t i = 0; i < kCount; ++i) values[i] = arguments[i];
    values[kCount] = Value(result);
    if (launch_directly(op, *kernel, first->device(), first->dtype(), values)) [[likely]] {
      return result;
    }
  }
  return run_elementwise(op, arguments);
}

}  // namespace eagerly
