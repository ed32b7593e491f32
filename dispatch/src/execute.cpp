#include "eagerly/dispatch/execute.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/fallback.h"
#include "eagerly/dispatch/inspection.h"
#include "eagerly/dispatch/launch.h"
#include "eagerly/dispatch/overlap.h"
#include "eagerly/dispatch/update.h"

namespace eagerly {
namespace {

const Op& to_copy() {
  static const Op& op = op_named("_to_copy");
  return op;
}

// A call of an op that has a shape rule, after its checks.
struct Plan {
  [[gnu::always_inline]] Plan(const Op& op, const Value* arguments) {
    op.shape(arguments, specs);
    for (uint32_t left = op.tensor_params; left != 0; left &= left - 1) {
      const TensorList tensors = arguments[std::countr_zero(left)].held_tensors();
      if (first == nullptr && !tensors.empty()) {
        first = tensors.data();
        device = first->device();
      }
      for (const Tensor& tensor : tensors) {
        if (tensor.device() != device) fail_on_mixed_devices(op, device, tensor.device());
        dtypes |= 1U << static_cast<uint32_t>(tensor.dtype());
        load += tensor.storage().is_managed() ? kLongKernelElements : std::min(tensor.numel(), kLongKernelElements);
      }
    }
    if (first == nullptr && op.device_param >= 0 && !arguments[op.device_param].is_none()) {
      device = arguments[op.device_param].device();
    }
    dtype = first == nullptr || op.converts_input || arguments[0].is_tensors() ? specs[0].dtype : first->dtype();
    if (!is_in(dtype, op.dtypes)) fail_on_dtype(op, dtype);
  }

  bool needs_no_conversion(const Value& argument) const {
    if (argument.is_tensors()) return dtypes == 1U << static_cast<uint32_t>(dtype);
    return first == nullptr || first->dtype() == dtype;
  }

  TensorSpecs specs;
  const Tensor* first = nullptr;
  Device device;
  DType dtype;
  uint32_t dtypes = 0;  // a bit for that of each tensor
  int64_t load = 0;     // the tensors' elements, or at least kLongKernelElements if one is long or managed
};

bool is_widening(DType from, DType to) { return promote_types(from, to) == to && !is_half(to); }

[[gnu::always_inline]] inline void make_dims_canonical(const Op& op, const Tensor& first, Value* values) {
  for (uint32_t left = op.dim_params; left != 0; left &= left - 1) {
    const int index = std::countr_zero(left);
    Value& value = values[index];
    if (op.params[index].type == ParamType::kDims) {
      value = Value(static_cast<int64_t>(DimSet(op.name, value.integers(), first.rank()).bits()));
    } else if (!value.is_none()) {
      value = Value(wrap_dim(op.name, value.integer(), first.rank()));
    }
  }
}

// Gives the first argument the kernel's dtype if need be. Returns false if that is a mixed list, or the kernel
// declines.
[[gnu::noinline]] bool launch_converted(const Op& op, const Kernel& kernel, const Plan& plan, std::span<Value> values) {
  Tensor converted;
  if (values[0].is_tensors()) {
    if (std::ranges::any_of(values[0].tensors(), [&](const Tensor& t) { return t.dtype() != plan.dtype; }))
      return false;
  } else if (values[0].is_tensor() && plan.first->dtype() != plan.dtype &&
             !((kernel.flags & EG_KERNEL_CASTS) != 0 && is_widening(plan.first->dtype(), plan.dtype))) {
    const ScopedMode keeping(kKeepsLock, true);
    converted = copy_of(*plan.first, plan.dtype, plan.device);
    values[0] = Value(converted);
  }
  return launch(op, kernel, plan.device, plan.dtype, values);
}

// Returns false, with `out` empty, if there is no kernel or it declines.
[[gnu::always_inline]] inline bool try_kernel(const Op& op, const Kernel kernel, const Plan& plan,
                                              const Value* arguments, Results& out) {
  const Backend& backend = backend_of(plan.device);
  const size_t count = op.params.size();
  std::array<Value, kMaxParams + kMaxResults> values;
  int64_t produced = 0;
  for (size_t i = 0; i < plan.specs.size(); ++i) {
    const Tensor& result = out.emplace_back(allocate_tensor(plan.specs[i].shape, plan.specs[i].dtype, plan.device));
    values[count + i] = Value(result);
    produced += result.numel();
  }
  if (produced == 0 || !backend.has_memory()) return true;

  for (size_t i = 0; i < count; ++i) values[i] = arguments[i];
  make_dims_canonical(op, values[0].tensor(), values.data());
  const std::span<const Value> all(values.data(), count + out.size());
  if (kernel.run != nullptr && plan.needs_no_conversion(values[0]) && plan.load + produced < kLongKernelElements)
      [[likely]] {
    if (launch_directly(op, kernel, plan.device, plan.dtype, all)) return true;
  } else if (kernel.run != nullptr && launch_converted(op, kernel, plan, {values.data(), all.size()})) {
    return true;
  }
  out.clear();
  return false;
}

[[gnu::noinline]] void run_on_cpu(const Op& op, const Plan& plan, const Value* arguments, Results& out) {
  if (!try_kernel(op, cpu_round_trip(op, plan.device, plan.dtype), plan, arguments, out)) {
    fail_without_kernel(op, plan.device, plan.dtype);
  }
}

bool shares_an_argument(const Op& op, const Value* arguments, const Tensor& result) {
  for (size_t i = 0; i < op.params.size(); ++i) {
    for (const Tensor& tensor : arguments[i].held_tensors()) {
      if (tensor.shares_storage(result)) return true;
    }
  }
  return false;
}

// Unless its effects say otherwise, an op's results are new tensors, whatever views its composite ended with.
void call_composite(const Op& op, const Value* arguments, Results& out) {
  op.composite(arguments, out);
  if (op.has(Op::kAliases | Op::kMutates)) return;
  for (Tensor& result : out) {
    if (shares_an_argument(op, arguments, result)) {
      result = to_copy()({Value(result), Value(), Value(), Value()});
    } else if (result.base().defined() && !result.impl()->autograd && !result.base().impl()->autograd) {
      result = make_alias(result);
    }
  }
}

// Gives the composite what a kernel would get, and makes its results what a kernel's would be.
void run_planned_composite(const Op& op, const Plan& plan, const Value* arguments, Results& out) {
  if (op.composite == nullptr) return run_on_cpu(op, plan, arguments, out);
  SmallVector<Value, 8> values(std::span(arguments, op.params.size()));
  SmallVector<Tensor, 4> converted;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i].is_tensor()) continue;
    Tensor tensor = i == 0 ? convert(values[i].tensor(), plan.dtype) : values[i].tensor();
    // 16-bit floats compute in float and round once.
    values[i] = Value(converted.emplace_back(is_half(tensor.dtype()) ? convert(tensor, DType::kFloat32) : tensor));
  }
  call_composite(op, values.data(), out);
  for (size_t i = 0; i < out.size(); ++i) {
    const TensorSpec& spec = plan.specs[i];
    if (!same_shape(out[i].shape(), spec.shape)) {
      require_valid_sizes(spec.shape);  // which allocating a kernel's result would have checked
      fail(ErrorKind::kRuntime, "{}: its composite gave the shape {}, but its shape rule gives {}", op.name,
           out[i].shape(), spec.shape);
    }
    if (out[i].dtype() != spec.dtype || !out[i].is_contiguous()) {
      out[i] = to_copy()({Value(out[i]), Value(spec.dtype), Value(), Value(std::string_view("contiguous_format"))});
    }
  }
}

// The result keeps a 16-bit dtype unless a wider tensor took part. 0-d tensors count only if there is no other.
[[gnu::noinline]] void run_widened_composite(const Op& op, const Value* arguments, Results& out) {
  SmallVector<Value, 8> values(std::span(arguments, op.params.size()));
  SmallVector<Tensor, 4> converted;
  std::array<DType, 2> promoted{};  // of those with dimensions, and of those without
  for (Value& value : values) {
    if (!value.is_tensor() || !is_floating(value.tensor().dtype())) continue;
    const DType dtype = value.tensor().dtype();
    DType& kind = promoted[value.tensor().rank() == 0 ? 1 : 0];
    kind = promote_types(kind, dtype);
    if (is_half(dtype)) value = Value(converted.emplace_back(convert(value.tensor(), DType::kFloat32)));
  }
  call_composite(op, values.data(), out);
  const DType narrow = is_floating(promoted[0]) ? promoted[0] : promoted[1];
  for (size_t i = 0; i < out.size() && is_half(narrow); ++i) {
    const bool is_visible = i < op.visible_results || op.has(Op::kReturnsList);
    if (is_visible && out[i].dtype() == DType::kFloat32) out[i] = convert(out[i], narrow);
  }
}

void run_without_shape_rule(const Op& op, const Value* arguments, Results& out) {
  if (op.dtypes != EG_DTYPES_ALL && arguments[0].is_tensor() && !is_in(arguments[0].tensor().dtype(), op.dtypes)) {
    fail_on_dtype(op, arguments[0].tensor().dtype());
  }
  if (op.body != nullptr) return op.body(arguments, out);
  if (op.has(Op::kWidens)) return run_widened_composite(op, arguments, out);
  call_composite(op, arguments, out);
}

// Gives a kernel or a composite arguments that stay as they are while it writes to the first.
[[gnu::noinline]] void run_mutation(const Op& op, const Value* arguments, Results& out, bool may_use_kernel) {
  const Plan plan(op, arguments);
  const Tensor& target = arguments[0].tensor();
  require_writable(op.name, target);
  const Backend& backend = backend_of(plan.device);
  const size_t count = op.params.size();
  std::array<Value, kMaxParams> values;
  std::copy_n(arguments, count, values.begin());
  const auto is_at_risk = [&](const Tensor& read) { return read.shares_storage(target) || may_clobber(target, read); };
  std::vector<std::vector<Tensor>> copies;
  for (Value& value : std::span(values).subspan(1, count - 1)) {
    if (std::ranges::none_of(value.held_tensors(), is_at_risk)) continue;
    const ScopedMode keeping(kKeepsLock, true);
    std::vector<Tensor>& own = copies.emplace_back();
    for (const Tensor& tensor : value.held_tensors())
      own.push_back(to_copy()({Value(tensor), Value(), Value(), Value()}));
    value = value.is_tensors() ? Value(TensorList(own)) : Value(own[0]);
  }
  out.emplace_back(target);
  if (may_use_kernel) {
    std::array<Value, kMaxParams> canonical = values;
    make_dims_canonical(op, target, canonical.data());
    const auto runs = [&](const Kernel kernel) {
      return kernel.run != nullptr && launch(op, kernel, plan.device, plan.dtype, {canonical.data(), count});
    };
    if (target.numel() == 0 || !backend.has_memory() || runs(backend.kernel(op.id, plan.dtype)) ||
        (op.composite == nullptr && runs(cpu_round_trip(op, plan.device, plan.dtype)))) {
      return target.version().set(target.version().get() + 1);
    }
  }
  if (op.composite == nullptr) fail_without_kernel(op, plan.device, plan.dtype);
  std::optional<Detour> detour;
  if (may_use_kernel) detour.emplace(op, plan.device, &RouteCounts::decompositions);
  Results same;
  op.composite(values.data(), same);
}

[[gnu::noinline]] void run_with_shape_rule(const Op& op, const Value* arguments, Results& out) {
  if (op.has(Op::kMutates)) return run_mutation(op, arguments, out, /*may_use_kernel=*/true);
  if (op.updated_params != 0) return run_update(op, arguments);
  const Plan plan(op, arguments);
  if (try_kernel(op, backend_of(plan.device).kernel(op.id, plan.dtype), plan, arguments, out)) return;
  if (op.composite == nullptr) return run_on_cpu(op, plan, arguments, out);
  const Detour detour(op, plan.device, &RouteCounts::decompositions);
  run_planned_composite(op, plan, arguments, out);
}

}  // namespace

void execute(const Op& op, const Value* arguments, Results& out) {
  if (op.shape == nullptr) return run_without_shape_rule(op, arguments, out);
  run_with_shape_rule(op, arguments, out);
}

void decompose(const Op& op, const Value* arguments, Results& out) {
  if (op.shape == nullptr) return run_without_shape_rule(op, arguments, out);
  if (op.has(Op::kMutates)) return run_mutation(op, arguments, out, /*may_use_kernel=*/false);
  run_planned_composite(op, Plan(op, arguments), arguments, out);
}

Tensor convert(const Tensor& tensor, DType dtype, Device device) {
  if (tensor.dtype() == dtype && tensor.device() == device) return tensor;
  return to_copy()({Value(tensor), Value(dtype), Value(device), Value()});
}

void require_storable(const Op& op, IntList shape, DType dtype, Device device, const Tensor& output) {
  require(same_shape(shape, output.shape()), "{}: output with shape {} doesn't match the result's shape {}", op.name,
          output.shape(), shape);
  require(can_cast(dtype, output.dtype()), "{}: result type {} can't be cast to the desired output type {}", op.name,
          dtype, output.dtype());
  const bool is_host_number = shape.empty() && device == Device();
  if (device != output.device() && !is_host_number) fail_on_mixed_devices(op, device, output.device());
}

void fail_on_mixed_devices(const Op& op, Device first, Device second) {
  fail(ErrorKind::kRuntime, "{}: tensors are on different devices, {} and {}; move one with .to()", op.name, first,
       second);
}

void fail_on_dtype(const Op& op, DType dtype) {
  std::string kinds;
  for (const auto& [set, name] :
       {std::pair{EG_DTYPES_BOOL, "bool"}, {EG_DTYPES_INT, "integer"}, {EG_DTYPES_FLOAT, "floating point"}}) {
    if ((op.dtypes & set) != 0) kinds += (kinds.empty() ? "" : " or ") + std::string(name);
  }
  if (is_in(DType::kFloat32, op.dtypes) && !is_in(DType::kFloat16, op.dtypes)) kinds = "float32 or float64";
  fail(ErrorKind::kNotImplemented, "{}: not implemented for {}; it takes {} tensors", op.name, dtype, kinds);
}

}  // namespace eagerly
