// The optimizers' steps as _foreach_ ops, for a device that has no fused kernel.
#include "eagerly/ops/families/optimizer.h"

#include <cmath>

#include "eagerly/ops/families/arithmetic.h"
#include "eagerly/ops/families/copy.h"
#include "eagerly/ops/families/transcendental.h"

namespace eagerly::ops {
namespace {

using Tensors = std::vector<Tensor>;

// Each argument is a list with a tensor for every call, or one value for all. The first is a list.
Tensors call_on_lists(const Op& op, std::initializer_list<Value> arguments, bool inplace) {
  std::vector<Value> calls;
  for (size_t position = 0; position < arguments.begin()->tensors().size(); ++position) {
    for (const Value& value : arguments) calls.push_back(value.is_tensors() ? Value(value.tensors()[position]) : value);
  }
  Results out;
  autograd::call_each(op, calls, inplace, out);
  return {out.begin(), out.end()};
}

Value list_or_number(TensorList list) { return Value(list); }
Value list_or_number(double number) { return Value(number); }

template <typename... Arguments>
Tensors mapped(const Op& op, const Arguments&... arguments) {
  return call_on_lists(op, {list_or_number(arguments)...}, /*inplace=*/false);
}

template <typename... Arguments>
void overwrite(const Op& op, const Arguments&... arguments) {
  call_on_lists(op, {list_or_number(arguments)...}, /*inplace=*/true);
}

// The gradients to descend.
Tensors slopes_of(TensorList params, TensorList grads, double weight_decay, bool maximize) {
  const Tensors slopes = maximize ? mapped(schema::neg, grads) : Tensors(grads.begin(), grads.end());
  return weight_decay != 0 ? mapped(schema::add, slopes, params, weight_decay) : slopes;
}

void average_squares(TensorList averages, TensorList slopes, double kept) {
  overwrite(schema::mul, averages, kept);
  overwrite(schema::addcmul, averages, slopes, slopes, 1 - kept);
}

void require_for_each_param(const char* op, const char* name, TensorList params, TensorList list) {
  require(list.size() == params.size(), "{}: '{}' has {} tensors, but 'params' has {}", op, name, list.size(),
          params.size());
}

}  // namespace

std::vector<TensorSpec> sgd_step_shape(TensorList params, TensorList grads, TensorList, bool, double, double, double,
                                       double, bool, bool) {
  require_for_each_param("_sgd_step_", "grads", params, grads);
  return {};
}

std::vector<Tensor> sgd_step_composite(TensorList params, TensorList grads, TensorList buffers, bool is_first,
                                       double lr, double momentum, double dampening, double weight_decay, bool nesterov,
                                       bool maximize) {
  Tensors slopes = slopes_of(params, grads, weight_decay, maximize);
  if (!buffers.empty()) {
    if (is_first) {
      for (size_t i = 0; i < buffers.size(); ++i) copy_(buffers[i], slopes[i]);
    } else {
      overwrite(schema::mul, buffers, momentum);
      overwrite(schema::add, buffers, slopes, 1 - dampening);
    }
    slopes = nesterov ? mapped(schema::add, slopes, buffers, momentum) : Tensors(buffers.begin(), buffers.end());
  }
  overwrite(schema::add, params, slopes, -lr);
  return {};
}

std::vector<TensorSpec> adam_step_shape(TensorList params, TensorList grads, TensorList means, TensorList squares,
                                        TensorList, double step, double, double, double, double, double, bool, bool) {
  require_for_each_param("_adam_step_", "grads", params, grads);
  require_for_each_param("_adam_step_", "exp_avgs", params, means);
  require_for_each_param("_adam_step_", "exp_avg_sqs", params, squares);
  require(step >= 1, "_adam_step_: steps count from 1, got {}", step);
  return {};
}

std::vector<Tensor> adam_step_composite(TensorList params, TensorList grads, TensorList means, TensorList squares,
                                        TensorList peaks, double step, double lr, double beta1, double beta2,
                                        double eps, double weight_decay, bool decoupled, bool maximize) {
  const Tensors slopes = slopes_of(params, grads, decoupled ? 0 : weight_decay, maximize);
  if (decoupled && weight_decay != 0) overwrite(schema::mul, params, 1 - lr * weight_decay);
  overwrite(schema::lerp, means, slopes, 1 - beta1);
  average_squares(squares, slopes, beta2);
  if (!peaks.empty()) overwrite(schema::maximum, peaks, squares);
  // Both averages start at zero; dividing by 1 - beta^step removes that bias.
  const Tensors scales = mapped(schema::sqrt, peaks.empty() ? squares : peaks);
  overwrite(schema::mul, scales, 1 / std::sqrt(1 - std::pow(beta2, step)));
  overwrite(schema::add, scales, eps, 1.0);
  overwrite(schema::addcdiv, params, means, scales, -lr / (1 - std::pow(beta1, step)));
  return {};
}

std::vector<TensorSpec> rmsprop_step_shape(TensorList params, TensorList grads, TensorList squares, TensorList,
                                           TensorList, double, double, double, double, double, bool) {
  require_for_each_param("_rmsprop_step_", "grads", params, grads);
  require_for_each_param("_rmsprop_step_", "square_avgs", params, squares);
  return {};
}

std::vector<Tensor> rmsprop_step_composite(TensorList params, TensorList grads, TensorList squares, TensorList means,
                                           TensorList buffers, double lr, double alpha, double eps, double weight_decay,
                                           double momentum, bool maximize) {
  const Tensors slopes = slopes_of(params, grads, weight_decay, maximize);
  average_squares(squares, slopes, alpha);
  Tensors scales;
  if (means.empty()) {
    scales = mapped(schema::sqrt, squares);
  } else {
    overwrite(schema::lerp, means, slopes, 1 - alpha);
    scales = mapped(schema::addcmul, squares, means, means, -1.0);
    overwrite(schema::sqrt, scales);
  }
  overwrite(schema::add, scales, eps, 1.0);
  if (buffers.empty()) {
    overwrite(schema::addcdiv, params, slopes, scales, -lr);
  } else {
    overwrite(schema::mul, buffers, momentum);
    overwrite(schema::addcdiv, buffers, slopes, scales, 1.0);
    overwrite(schema::add, params, buffers, -lr);
  }
  return {};
}

}  // namespace eagerly::ops
