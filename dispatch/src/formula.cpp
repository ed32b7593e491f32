// Interprets a formula's steps as calls of other ops. It serves devices that lack the fused kernel, and gradients of
// ops that have no `backward`.
#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/elementwise.h"
#include "eagerly/dispatch/execute.h"

namespace eagerly {
namespace {

class Interpreter {
 public:
  Interpreter(const Op& op, const ElementwisePlan& plan)
      : op_(op), plan_(plan), working_(is_half(plan.compute) ? DType::kFloat32 : plan.compute) {}

  Tensor run() {
    for (size_t i = 0; i < op_.formula.size(); ++i) values_.push_back(evaluate(op_.formula[i], op_.callees[i]));
    return tensor_at(static_cast<int32_t>(values_.size()) - 1);
  }

 private:
  Value keep(Tensor tensor) { return Value(tensors_.emplace_back(std::move(tensor))); }

  Tensor tensor_at(int32_t step) const {
    const Value& value = values_[step];
    return value.is_tensor() ? value.tensor() : scalar_tensor(value.scalar(), working_, plan_.device);
  }

  Value argument(const eg_formula_step& step) {
    const Value& value = plan_.arguments[step.operands[0]];
    if (!value.is_tensor()) return value;
    if (step.is_mask != 0) return keep(convert(value.tensor(), DType::kBool, plan_.device));
    return keep(convert(convert(value.tensor(), plan_.compute), working_, plan_.device));
  }

  // A number stays one as long as some tensor operand fixes the dtype.
  Value call(const eg_formula_step& step, const Op& callee) {
    std::array<Value, EG_MAX_OPERANDS> arguments;
    bool has_tensor = false;
    for (int32_t i = 0; i < step.operand_count; ++i) {
      arguments[i] = values_[step.operands[i]];
      has_tensor = has_tensor || (arguments[i].is_tensor() && callee.params[i].type != ParamType::kMask);
    }
    for (int32_t i = 0; i < step.operand_count; ++i) {
      const ParamType type = callee.params[i].type;
      if (!arguments[i].is_tensor() && (type == ParamType::kTensor || (type == ParamType::kOperand && !has_tensor))) {
        arguments[i] = keep(tensor_at(step.operands[i]));
        has_tensor = true;
      }
    }
    Results out;
    callee.call(arguments.data(), out);
    return keep(std::move(out[0]));
  }

  Value evaluate(const eg_formula_step& step, const Op* callee) {
    static const Op& both = op_named("bitwise_and");
    static const Op& either = op_named("bitwise_or");
    static const Op& differs = op_named("bitwise_xor");
    const auto operand = [&](size_t index) { return values_[step.operands[index]]; };
    switch (step.kind) {
      case EG_STEP_ARGUMENT: return argument(step);
      case EG_STEP_CONSTANT: return Value(Scalar(step.constant).converted(working_));
      case EG_STEP_CALL: return call(step, *callee);
      case EG_STEP_TO_VALUE: return keep(convert(tensor_at(step.operands[0]), working_));
      case EG_STEP_TO_MASK: return keep(convert(tensor_at(step.operands[0]), DType::kBool));
      case EG_STEP_AND: return keep(both({operand(0), operand(1)}));
      case EG_STEP_OR: return keep(either({operand(0), operand(1)}));
      default: return keep(differs({operand(0), Value(true)}));
    }
  }

  const Op& op_;
  const ElementwisePlan& plan_;
  DType working_;  // 16-bit floats compute in float and round once
  SmallVector<Value, 16> values_;
  SmallVector<Tensor, 16> tensors_;
};

}  // namespace

Tensor run_formula(const Op& op, const ElementwisePlan& plan) {
  static const Op& expand = op_named("expand");
  static const Op& to_copy = op_named("_to_copy");
  Tensor result = Interpreter(op, plan).run();
  // A formula can ignore an operand that widens the shape, or be just one of its arguments.
  const bool is_whole = same_shape(result.shape(), plan.shape);
  if (is_whole && result.dtype() == plan.result && !result.storage().is_shared() &&
      result.impl()->references.get() == 1) {
    return result;
  }
  if (!is_whole) result = expand({Value(result), Value(IntList(plan.shape))});
  return to_copy({Value(result), Value(plan.result), Value(), Value()});
}

}  // namespace eagerly
