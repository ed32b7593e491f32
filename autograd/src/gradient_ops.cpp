#include "gradient_ops.h"

#include "eagerly/autograd/call.h"
#include "eagerly/dispatch/execute.h"

namespace eagerly::autograd {
namespace {

const Op& add_op() {
  static const Op& op = op_named("add");
  return op;
}

}  // namespace

Tensor filled(IntList shape, double value, DType dtype, Device device) {
  static const Op& op = op_named("full");
  return op({Value(shape), Value(value), Value(dtype), Value(device)});
}

Tensor add(const Tensor& a, const Tensor& b) { return add_op()({Value(a), Value(b), Value(int64_t{1})}); }

void add_in_place(const Tensor& total, const Tensor& addend) {
  const std::array arguments = {Value(total), Value(addend), Value(int64_t{1})};
  call_inplace(add_op(), arguments.data());
}

Tensor sum_to_size(const Tensor& tensor, IntList shape) {
  static const Op& op = op_named("sum_to_size");
  return op({Value(tensor), Value(shape)});
}

Tensor depending_on(const Tensor& tensor, const Tensor& other) {
  static const Op& op = op_named("where");
  const Tensor always = filled({}, 1, DType::kBool, tensor.device());
  const Tensor alike = convert(other, tensor.dtype(), tensor.device());
  return op({Value(always), Value(tensor), Value(alike)});
}

Tensor clone(const Tensor& tensor) {
  static const Op& op = op_named("clone");
  return op({Value(tensor), Value()});
}

Tensor whole_view(const Tensor& tensor) {
  static const Op& op = op_named("alias");
  return op({Value(tensor)});
}

void assign(const Tensor& destination, const Tensor& source) {
  static const Op& op = op_named("copy_");
  op({Value(destination), Value(source)});
}

void zero(const Tensor& tensor) {
  static const Op& op = op_named("zero_");
  op({Value(tensor)});
}

}  // namespace eagerly::autograd
