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

// Describes `tensor` as broadcast to the shape of `lead`, if it can be and `strides` has room.
bool describe_broadcast(const Tensor& tensor, const Tensor& lead, eg_tensor& description, std::span<int64_t> strides);

// The common call, which needs no plan: a small one whose tensors agree in dtype and device, and whose largest tensor
// is contiguous and has the result's shape. It must agree with the general path on everything that it accepts.
template <size_t kCapacity>
class PlainCall {
 public:
  // Returns false for any other call.
  [[gnu::always_inline]] bool prepare(const Op& op, const Value* arguments, size_t count) {
    const Tensor* typed = nullptr;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) {
      if (!arguments[i].is_tensor()) continue;
      const Tensor& tensor = arguments[i].tensor();
      if (lead_ == nullptr || tensor.numel() > lead_->numel()) lead_ = &tensor;
      if (typed == nullptr && !is_mask(op, i)) typed = &tensor;
    }
    if (typed == nullptr || !lead_->is_contiguous() || lead_->numel() == 0 ||
        lead_->numel() >= kLongKernelElements / 4) {
      return false;
    }
    dtype_ = typed->dtype();
    kernel_ = &backend_of(device()).kernel(op.id, dtype_);
    if (kernel_->run == nullptr) return false;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) {
      if (!(arguments[i].is_tensor() ? take_tensor(op, i, arguments[i].tensor()) : take_number(op, i, arguments[i])))
        return false;
    }
    return true;
  }

  IntList shape() const { return lead_->shape(); }
  Device device() const { return lead_->device(); }
  DType result_dtype(const Op& op) const { return op.has(Op::kReturnsBool) ? DType::kBool : dtype_; }

  // Returns false if the kernel declined.
  [[gnu::always_inline]] bool run(const Op& op, size_t count, const Tensor& output) {
    values_[count] = Value(output);
    return launch_directly(op, *kernel_, device(), dtype_, {values_.data(), count + 1});
  }

 private:
  struct Broadcast {
    eg_tensor description;
    std::array<int64_t, kInlineRank> strides;
  };

  static bool is_mask(const Op& op, size_t index) { return ((op.mask_params >> index) & 1U) != 0; }

  [[gnu::always_inline]] bool take_number(const Op& op, size_t index, const Value& number) {
    values_[index] = number;
    // It may be a negative exponent, which the plan refuses.
    if (dtype_ == DType::kInt64 && number.integer() < 0 && !op.has(Op::kWraps | Op::kReturnsBool)) return false;
    return (kernel_->flags & EG_KERNEL_TAKES_NUMBERS) != 0 && needs_no_conversion(number, dtype_);
  }

  [[gnu::always_inline]] bool take_tensor(const Op& op, size_t index, const Tensor& tensor) {
    if (tensor.dtype() != (is_mask(op, index) ? DType::kBool : dtype_) || tensor.device() != device() ||
        tensor.storage().is_managed()) {
      return false;
    }
    const eg_tensor* description = tensor.description();
    if (&tensor != lead_ && !same_shape(tensor.shape(), shape())) {
      if (!describe_broadcast(tensor, *lead_, broadcasts_[index].description, broadcasts_[index].strides)) return false;
      description = &broadcasts_[index].description;
    }
    values_[index] = Value(eg_value{EG_VALUE_TENSOR, 0, {.tensor = description}});
    return true;
  }

  const Tensor* lead_ = nullptr;
  const Kernel* kernel_;
  DType dtype_;
  std::array<Value, kCapacity + 1> values_;
  std::array<Broadcast, kCapacity> broadcasts_;
};

// `run_elementwise`, with the common call inlined for a known number of arguments.
template <size_t kCount>
[[gnu::always_inline]] inline Tensor run_elementwise(const Op& op, const Value* arguments) {
  if (PlainCall<kCount> call; call.prepare(op, arguments, kCount)) [[likely]] {
    Tensor result = allocate_tensor(call.shape(), call.result_dtype(op), call.device());
    if (call.run(op, kCount, result)) [[likely]] {
      return result;
    }
  }
  return run_elementwise(op, arguments);
}

}  // namespace eagerly
