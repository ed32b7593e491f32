#include "eagerly/dispatch/elementwise.h"

#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/execute.h"
#include "eagerly/dispatch/overlap.h"

namespace eagerly {
namespace {

// A tensor to stand in for an argument that the kernel cannot take as it is; otherwise undefined.
Tensor stand_in(const Op& op, const ElementwisePlan& plan, size_t index, uint32_t abilities, const Tensor& output) {
  const Value& argument = plan.arguments[index];
  const ParamType type = op.params[index].type;
  if (!argument.is_tensor()) {
    if (type == ParamType::kScalar || (abilities & EG_KERNEL_TAKES_NUMBERS) != 0) return {};
    return make_broadcast(scalar_tensor(argument.scalar(), plan.compute, plan.device), plan.shape);
  }
  const Tensor& tensor = argument.tensor();
  // A kernel that casts goes straight to float, but a 16-bit comparison must see the rounded value.
  const bool kernel_casts = (abilities & EG_KERNEL_CASTS) != 0 && !(is_half(plan.compute) && op.has(Op::kReturnsBool));
  const DType dtype = type == ParamType::kMask || kernel_casts ? tensor.dtype() : plan.compute;
  if (dtype != tensor.dtype() || tensor.device() != plan.device || may_clobber(output, tensor)) {
    return make_broadcast(copy_of(tensor, dtype, plan.device), plan.shape);
  }
  return same_shape(tensor.shape(), plan.shape) ? Tensor() : make_broadcast(tensor, plan.shape);
}

// The output has the plan's shape, result dtype and device. Returns false if there is no kernel, or it declines.
bool try_kernel(const Op& op, const ElementwisePlan& plan, const Tensor& output) {
  const Backend& backend = backend_of(plan.device);
  if (output.numel() == 0 || !backend.has_memory()) return true;
  const Kernel kernel = backend.kernel(op.id, plan.compute);
  if (kernel.run == nullptr) return false;
  const size_t count = op.params.size();
  SmallVector<Tensor, EG_MAX_OPERANDS> stand_ins;
  std::array<Value, EG_MAX_OPERANDS> values;
  for (size_t i = 0; i < count; ++i) {
    Tensor replacement = stand_in(op, plan, i, kernel.flags, output);
    values[i] = replacement.defined() ? Value(stand_ins.emplace_back(std::move(replacement))) : plan.arguments[i];
  }
  values[count] = Value(output);
  return launch(op, kernel, plan.device, plan.compute, {values.data(), count + 1});
}

// The result is laid out like the first operand that is not broadcast.
Tensor allocate_result(const Op& op, const ElementwisePlan& plan) {
  for (size_t i = 0; i < op.params.size(); ++i) {
    const Tensor& tensor = plan.arguments[i].tensor();
    if (plan.arguments[i].is_tensor() && same_shape(tensor.shape(), plan.shape) && !repeats_elements(tensor)) {
      return allocate_like(tensor, plan.result, plan.device);
    }
  }
  return allocate_tensor(plan.shape, plan.result, plan.device);
}

Tensor run_unrecorded_formula(const Op& op, const ElementwisePlan& plan) {
  if (op.formula.empty()) fail_without_kernel(op, plan.device, plan.compute);
  const ScopedMode no_grad(kNoGrad, true);
  return run_formula(op, plan);
}

Tensor run_planned(const Op& op, const ElementwisePlan& plan) {
  Tensor result = allocate_result(op, plan);
  if (try_kernel(op, plan, result)) return result;
  result = Tensor();
  return run_unrecorded_formula(op, plan);
}

// An integer kernel can fail on a value, as division by zero does, which must not leave an output half written.
bool can_fail(const Op& op, DType dtype) { return !is_floating(dtype) && !op.has(Op::kWraps); }

bool try_uniform_into(const Op& op, std::span<const Value> arguments, const Tensor& output) {
  const Kernel* kernel = nullptr;
  const Tensor* first = uniform_call(op, arguments, kernel);
  if (first == nullptr || op.has(Op::kReturnsBool) || can_fail(op, first->dtype()) || !output.is_contiguous() ||
      output.storage().is_managed() || output.dtype() != first->dtype() || output.device() != first->device() ||
      !same_shape(output.shape(), first->shape())) {
    return false;
  }
  std::array<Value, EG_MAX_OPERANDS> values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    values[i] = arguments[i];
    if (values[i].is_tensor() && !values[i].tensor().is(output) && may_clobber(output, values[i].tensor()))
      return false;
  }
  values[arguments.size()] = Value(output);
  return launch_directly(op, *kernel, output.device(), output.dtype(), {values.data(), arguments.size() + 1});
}

}  // namespace

Tensor run_elementwise(const Op& op, const Value* arguments) { return run_planned(op, ElementwisePlan(op, arguments)); }

void run_elementwise_into(const Op& op, const Value* arguments, const Tensor& output) {
  require_writable(op.name, output);
  if (try_uniform_into(op, {arguments, op.params.size()}, output)) return;
  const ElementwisePlan plan(op, arguments);
  require_storable(op, plan.shape, plan.result, plan.device, output);
  if (output.dtype() != plan.result || output.device() != plan.device || can_fail(op, plan.compute)) {
    return copy_into(output, run_planned(op, plan));
  }
  if (!try_kernel(op, plan, output)) copy_into(output, run_unrecorded_formula(op, plan));
}

}  // namespace eagerly
