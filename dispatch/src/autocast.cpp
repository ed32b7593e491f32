#include "eagerly/dispatch/autocast.h"

#include <algorithm>
#include <array>
#include <deque>

#include "eagerly/dispatch/execute.h"

namespace eagerly {
namespace {

constinit thread_local uint64_t enabled_types = 0;
// Bool, which no one may choose, stands for the default.
constinit thread_local std::array<DType, kMaxBackends> chosen_dtypes{};

void enable(uint64_t types) {
  enabled_types = types;
  ScopedMode::set(kAutocast, types != 0);
}

// float64 is taken to be deliberate.
bool is_eligible(const Tensor& tensor) {
  return (tensor.dtype() == DType::kFloat32 || is_half(tensor.dtype())) && is_autocast_enabled(tensor.device().type);
}

CastRule rule_of(const Op& op, Device device) {
  return backend_of(device).is_accelerator() ? op.accelerator_autocast : op.host_autocast;
}

DType target_of(const Op& op, const Tensor& tensor, DType widest) {
  if (!is_eligible(tensor)) return tensor.dtype();
  switch (rule_of(op, tensor.device())) {
    case CastRule::kLower: return autocast_dtype(tensor.device().type);
    case CastRule::kFloat32: return DType::kFloat32;
    case CastRule::kWidest: return widest;
    default: return tensor.dtype();
  }
}

// An `out=`, an in-place form and a `dtype` each fix the result's precision.
bool is_exempt(const Call& call) {
  const Op& op = call.op;
  if (call.form != Call::Form::kFunctional) return true;
  if (op.host_autocast == CastRule::kNone && op.accelerator_autocast == CastRule::kNone) return true;
  return std::ranges::any_of(std::span(call.arguments, op.params.size()),
                             [](const Value& value) { return value.tag() == EG_VALUE_DTYPE; });
}

}  // namespace

bool is_autocast_enabled(uint8_t type) { return ((enabled_types >> type) & 1U) != 0; }

void set_autocast_enabled(uint8_t type, bool on) {
  const uint64_t bit = uint64_t{1} << type;
  enable(on ? enabled_types | bit : enabled_types & ~bit);
}

DType autocast_dtype(uint8_t type) {
  if (is_floating(chosen_dtypes[type])) return chosen_dtypes[type];
  return backend_table[type]->is_accelerator() ? DType::kFloat16 : DType::kBFloat16;
}

void set_autocast_dtype(uint8_t type, DType dtype) {
  require(is_floating(dtype), "autocast needs a floating-point dtype, got {}", dtype);
  chosen_dtypes[type] = dtype;
}

uint64_t SuspendedAutocast::swap_enabled(uint64_t types) {
  const uint64_t earlier = enabled_types;
  enable(types);
  return earlier;
}

void call_with_autocast(const Call& call, Results& out) {
  const ScopedMode within_call(kAutocast, false);
  if (is_exempt(call)) return call.proceed(call, out);
  const Op& op = call.op;
  SmallVector<Value, 8> values(std::span(call.arguments, op.params.size()));
  DType widest = DType::kBool;
  for (const Value& value : values) {
    for (const Tensor& tensor : value.held_tensors()) {
      if (is_eligible(tensor)) widest = promote_types(widest, tensor.dtype());
    }
  }
  std::deque<SmallVector<Tensor, 1>> converted;
  for (Value& value : values) {
    if (value.held_tensors().empty()) continue;
    auto& own = converted.emplace_back();
    for (const Tensor& tensor : value.held_tensors()) own.push_back(convert(tensor, target_of(op, tensor, widest)));
    value = value.is_tensors() ? Value(TensorList(own)) : Value(own[0]);
  }
  call.proceed({op, values.data(), call.form, call.outputs, call.proceed}, out);
}

}  // namespace eagerly
