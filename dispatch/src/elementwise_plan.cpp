#include <cmath>
#include <optional>

#include "eagerly/dispatch/elementwise.h"
#include "eagerly/dispatch/execute.h"

namespace eagerly {
namespace {

// PyTorch's promotion. Tensors with dimensions outrank 0-d ones, which outrank numbers; a lower rank counts only if it
// is of a higher kind.
class Promotion {
 public:
  void add(const Value& operand) {
    if (!operand.is_tensor()) return merge(numbers_, operand.scalar().natural_dtype());
    merge(operand.tensor().rank() > 0 ? dimensioned_ : zero_dim_, operand.tensor().dtype());
  }
  DType result() const { return outrank(dimensioned_, outrank(zero_dim_, numbers_)).value_or(DType::kBool); }

 private:
  using Maybe = std::optional<DType>;

  static void merge(Maybe& rank, DType dtype) { rank = promote_types(rank.value_or(dtype), dtype); }
  static Maybe outrank(Maybe higher, Maybe lower) {
    if (!higher || !lower) return higher ? higher : lower;
    return can_cast(*lower, *higher) ? higher : lower;
  }

  Maybe dimensioned_;
  Maybe zero_dim_;
  Maybe numbers_;
};

// A 0-d tensor on the host may join tensors on any device.
Device common_device(const Op& op, std::span<const Value> arguments) {
  std::optional<Device> device;
  for (const Value& argument : arguments) {
    if (!argument.is_tensor()) continue;
    const Tensor& tensor = argument.tensor();
    if (tensor.rank() == 0 && tensor.device() == Device()) continue;
    if (device && *device != tensor.device()) fail_on_mixed_devices(op, *device, tensor.device());
    device = tensor.device();
  }
  return device.value_or(Device());
}

// Integers are compared by value, even where promotion would narrow one of them.
bool loses_integers(std::span<const Value> arguments, DType dtype) {
  for (const Value& argument : arguments) {
    if (argument.is_tensor() ? promote_types(argument.tensor().dtype(), dtype) != dtype
                             : !argument.scalar().fits(dtype)) {
      return true;
    }
  }
  return false;
}

Scalar convert_number(const Op& op, const Param& param, Scalar number, DType dtype) {
  // A 16-bit tensor that was made from 0.1 must equal 0.1.
  if (is_floating(dtype)) return is_half(dtype) && op.has(Op::kReturnsBool) ? number.converted(dtype) : number;
  require(!number.is_floating() || number.real() == std::trunc(number.real()),
          "{}: '{}' is {}, but the tensors are {}; convert them to floating point first", op.name, param.name, number,
          dtype);
  // A tensor of negative exponents truncates instead, as in PyTorch.
  require(number.real() >= 0 || std::string_view(op.name) != "pow" || &param != &op.params[1],
          "pow: Integers to negative integer powers are not allowed.");
  const bool negated_fits = param.type == ParamType::kScalar && Scalar(-number.real()).fits(dtype);
  if (number.is_floating() || !(op.has(Op::kWraps) || negated_fits)) require_fits(op.name, number, dtype);
  return number.converted(dtype);
}

}  // namespace

ElementwisePlan::ElementwisePlan(const Op& op, const Value* given) {
  const std::span<const Value> all(given, op.params.size());
  Promotion promotion;
  for (size_t i = 0; i < all.size(); ++i) {
    const ParamType type = op.params[i].type;
    if (all[i].is_tensor()) broadcast_with(op.name, shape, all[i].tensor().shape());
    if (type == ParamType::kMask) {
      require(all[i].tensor().dtype() == DType::kBool, "{}: '{}' must be a bool tensor, got {}", op.name,
              op.params[i].name, all[i].tensor().dtype());
    } else if (type != ParamType::kScalar) {
      promotion.add(all[i]);
    }
  }
  device = common_device(op, all);
  compute = promotion.result();
  if (!is_in(compute, op.dtypes)) {
    if (op.dtypes != EG_DTYPES_FLOAT) fail_on_dtype(op, compute);
    compute = default_dtype();
  }
  result = op.has(Op::kReturnsBool) ? DType::kBool : compute;
  if (op.has(Op::kReturnsBool) && !is_floating(compute) && loses_integers(all, compute)) compute = DType::kInt64;
  for (size_t i = 0; i < all.size(); ++i) {
    arguments[i] = all[i].is_tensor() ? all[i] : Value(convert_number(op, op.params[i], all[i].scalar(), compute));
  }
}

}  // namespace eagerly
