#include "eagerly/dispatch/elementwise.h"

#include <string_view>

#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/donation.h"
#include "eagerly/dispatch/execute.h"
#include "eagerly/dispatch/fallback.h"
#include "eagerly/dispatch/inspection.h"
#include "eagerly/dispatch/overlap.h"
#include "elementwise_launch.h"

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
  const bool kernel_casts = (abilities & EG_KERNEL_CASTS) != 0;
  const DType dtype = type == ParamType::kMask || kernel_casts ? tensor.dtype() : plan.compute;
  if (tensor.device() != plan.device) {
    // It is a 0-d tensor of the host. Copying that would wait for the device.
    return make_broadcast(scalar_tensor(item(tensor).converted(dtype), dtype, plan.device), plan.shape);
  }
  if (dtype != tensor.dtype() || may_clobber(output, tensor)) {
    const ScopedMode keeping(kKeepsLock, true);
    return make_broadcast(copy_of(tensor, dtype, plan.device), plan.shape);
  }
  return same_shape(tensor.shape(), plan.shape) ? Tensor() : make_broadcast(tensor, plan.shape);
}

// A 0-d tensor that scales 16-bit floats counts as a number, since rounding it first would turn 65,536 into infinity.
bool is_wide_factor(const Op& op, const ElementwisePlan& plan, const Value& argument) {
  if (!is_half(plan.compute) || !argument.is_tensor()) return false;
  const Tensor& tensor = argument.tensor();
  const std::string_view name = op.name;
  return tensor.rank() == 0 && tensor.dtype() != plan.compute && (name == "mul" || name == "div");
}

bool run_kernel(const Op& op, const Kernel kernel, const ElementwisePlan& plan, const Tensor& output) {
  if (kernel.run == nullptr) return false;
  StandIns stand_ins;
  std::array<Value, EG_MAX_OPERANDS> values;
  prepare_values(op, plan, kernel.flags, output, values.data(), stand_ins);
  return launch(op, kernel, plan.device, plan.compute, {values.data(), op.params.size() + 1});
}

Tensor run_planned(const Op& op, const ElementwisePlan& plan);

[[gnu::noinline]] void run_in_float(const Op& op, ElementwisePlan plan, const Tensor& output) {
  if (plan.result == plan.compute) plan.result = DType::kFloat32;
  plan.compute = DType::kFloat32;
  copy_into(output, run_planned(op, plan));
}

// The output has the plan's shape, result dtype and device. Returns false if the formula must stand in for a kernel.
bool try_kernel(const Op& op, const ElementwisePlan& plan, const Tensor& output) {
  const Backend& backend = backend_of(plan.device);
  if (output.numel() == 0 || !backend.has_memory()) return true;
  const Kernel kernel = backend.kernel(op.id, plan.compute);
  const bool lacks_half = kernel.run == nullptr && op.formula.empty() && is_half(plan.compute) &&
                          backend.kernel(op.id, DType::kFloat32).run != nullptr;
  if (lacks_half || would_round_a_number(op, plan, kernel)) return run_in_float(op, plan, output), true;
  return run_kernel(op, kernel, plan, output) ||
         (op.formula.empty() && run_kernel(op, cpu_round_trip(op, plan.device, plan.compute), plan, output));
}

Tensor run_unrecorded_formula(const Op& op, const ElementwisePlan& plan) {
  const Detour detour(op, plan.device, &RouteCounts::decompositions);
  const ScopedMode no_grad(kNoGrad, true);
  return run_formula(op, plan);
}

Tensor donated_or_new_result(const Op& op, const ElementwisePlan& plan) {
  if (op.has(Op::kDerived) && plan.arguments[0].is_tensor()) {
    const Tensor& grad = plan.arguments[0].tensor();
    if (Donation::covers(grad) && same_shape(grad.shape(), plan.shape) && can_write_directly(op, plan, grad))
      return grad;
  }
  return allocate_result(op, plan);
}

Tensor run_planned(const Op& op, const ElementwisePlan& plan) {
  Tensor result = donated_or_new_result(op, plan);
  if (try_kernel(op, plan, result)) return result;
  result = Tensor();
  return run_unrecorded_formula(op, plan);
}

// An integer kernel can fail on a value, as division by zero does, which must not leave an output half written.
bool can_fail(const Op& op, DType dtype) { return !is_floating(dtype) && !op.has(Op::kWraps); }

template <size_t kCount>
[[gnu::always_inline]] inline bool try_plain_call_into(const Op& op, const Value* arguments, const Tensor& output) {
  PlainCall<kCount> call;
  if (!call.prepare(op, arguments, kCount) || output.dtype() != call.result_dtype(op) || can_fail(op, output.dtype()) ||
      output.device() != call.device() || output.storage().is_managed() || !same_shape(output.shape(), call.shape())) {
    return false;
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < kCount; ++i) {
    const Value& argument = arguments[i];
    if (argument.is_tensor() && !argument.tensor().is(output) && may_clobber(output, argument.tensor())) return false;
  }
  return call.run(op, kCount, output);
}

[[gnu::noinline]] void run_planned_into(const Op& op, const Value* arguments, const Tensor& output) {
  const ElementwisePlan plan(op, arguments);
  require_storable(op, plan.shape, plan.result, plan.device, output);
  if (!can_write_directly(op, plan, output)) return copy_into(output, run_planned(op, plan));
  if (!try_kernel(op, plan, output)) copy_into(output, run_unrecorded_formula(op, plan));
}

template <size_t kCount>
[[gnu::noinline]] void run_into(const Op& op, const Value* arguments, const Tensor& output) {
  if (!try_plain_call_into<kCount>(op, arguments, output)) run_planned_into(op, arguments, output);
}

}  // namespace

Tensor allocate_result(const Op& op, const ElementwisePlan& plan) {
  for (size_t i = 0; i < op.params.size(); ++i) {
    const Tensor& tensor = plan.arguments[i].tensor();
    if (plan.arguments[i].is_tensor() && same_shape(tensor.shape(), plan.shape) && !repeats_elements(tensor)) {
      return allocate_like(tensor, plan.result, plan.device);
    }
  }
  return allocate_tensor(plan.shape, plan.result, plan.device);
}

bool can_write_directly(const Op& op, const ElementwisePlan& plan, const Tensor& output) {
  return output.dtype() == plan.result && output.device() == plan.device && !can_fail(op, plan.compute);
}

bool would_round_a_number(const Op& op, const ElementwisePlan& plan, const Kernel& kernel) {
  if (!is_half(plan.compute)) return false;
  const bool needs_tensors = kernel.run != nullptr && (kernel.flags & EG_KERNEL_TAKES_NUMBERS) == 0;
  for (size_t i = 0; i < op.params.size(); ++i) {
    const Value& argument = plan.arguments[i];
    // Reading a factor from a device would make the host wait.
    if (is_wide_factor(op, plan, argument) && (needs_tensors || argument.tensor().device() != Device())) return true;
    if (!needs_tensors || argument.is_tensor() || op.params[i].type == ParamType::kScalar) continue;
    if (argument.scalar().converted(plan.compute).real() != argument.scalar().real()) return true;
  }
  return false;
}

void prepare_values(const Op& op, const ElementwisePlan& plan, uint32_t flags, const Tensor& output, Value* values,
                    StandIns& stand_ins) {
  const size_t count = op.params.size();
  for (size_t i = 0; i < count; ++i) {
    if ((flags & EG_KERNEL_TAKES_NUMBERS) != 0 && is_wide_factor(op, plan, plan.arguments[i])) {
      values[i] = Value(Scalar(item(plan.arguments[i].tensor()).real()));
      continue;
    }
    Tensor replacement = stand_in(op, plan, i, flags, output);
    values[i] = plan.arguments[i];
    if (!replacement.defined()) continue;
    stand_ins.push_back(std::move(replacement));
    values[i] = Value(stand_ins.back());
  }
  values[count] = Value(output);
}

bool describe_broadcast(const Tensor& tensor, const Tensor& lead, eg_tensor& description, std::span<int64_t> strides) {
  const int64_t added = lead.rank() - tensor.rank();
  if (added < 0 || lead.rank() > std::ssize(strides)) return false;
  for (int64_t dim = 0; dim < lead.rank(); ++dim) {
    const int64_t size = dim < added ? 1 : tensor.size(dim - added);
    if (size != 1 && size != lead.size(dim)) return false;
    strides[dim] = size == 1 ? 0 : tensor.stride(dim - added);
  }
  const eg_tensor& own = *tensor.description();
  description = {.struct_size = sizeof(eg_tensor),
                 .dtype = own.dtype,
                 .rank = lead.description()->rank,
                 .flags = own.numel == lead.numel() ? own.flags : 0,
                 .memory = own.memory,
                 .offset = own.offset,
                 .numel = lead.numel(),
                 .sizes = lead.description()->sizes,
                 .strides = strides.data()};
  return true;
}

Tensor run_elementwise(const Op& op, const Value* arguments) { return run_planned(op, ElementwisePlan(op, arguments)); }

void run_elementwise_into(const Op& op, const Value* arguments, const Tensor& output) {
  require_writable(op.name, output);
  constexpr std::array kByCount{run_into<1>, run_into<2>, run_into<3>, run_into<4>};
  const size_t count = op.params.size();
  (count <= kByCount.size() ? kByCount[count - 1] : run_planned_into)(op, arguments, output);
}

}  // namespace eagerly
