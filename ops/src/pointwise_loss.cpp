#include "eagerly/ops/families/pointwise_loss.h"

#include <cmath>
#include <numbers>

#include "eagerly/ops/families/logarithm.h"
#include "eagerly/ops/families/rectifier.h"
#include "losses.h"

namespace eagerly::ops {
namespace {

constexpr double kTwoPi = 2 * std::numbers::pi;

void require_shape_of_input(const char* op, const char* name, const Tensor& tensor, const Tensor& input) {
  if (tensor.defined() && !same_shape(tensor.shape(), input.shape())) {
    fail(ErrorKind::kValue, "{}: the {} of size {} must be the same as the input size {}", op, name, tensor.shape(),
         input.shape());
  }
}

void require_fitting(const char* op, const char* name, const Tensor& tensor, const Tensor& input) {
  if (!tensor.defined()) return;
  require(broadcasts_to(tensor.shape(), input.shape()), "{}: the {} of shape {} must broadcast to the input's {}", op,
          name, tensor.shape(), input.shape());
}

Tensor times(const Tensor& losses, const Tensor& weight) { return weight.defined() ? losses * weight : losses; }

Tensor weighted_average(const Tensor& losses, const Tensor& weight, std::string_view reduction) {
  if (weight.defined() && reduction == "mean") return sum(losses * weight) / sum(weight);
  return reduced(times(losses, weight), reduction);
}

void require_probabilities(const char* name, const Tensor& tensor) {
  require(!holds_anywhere(bitwise_not(bitwise_and(ge(tensor, 0), le(tensor, 1)))),
          "binary_cross_entropy: all elements of {} should be between 0 and 1", name);
}

// The variances, placed to broadcast against the means.
Tensor variances_for(const Tensor& input, const Operand& var) {
  if (!var.is_tensor()) return full({}, var.scalar(), input.dtype(), input.device());
  const Tensor& given = var.tensor();
  if (given.rank() == input.rank() - 1 && same_shape(given.shape(), input.shape().first(given.rank()))) {
    return unsqueeze(given, -1);
  }
  if (given.rank() != input.rank() || !broadcasts_to(given.shape(), input.shape())) {
    fail(ErrorKind::kValue, "gaussian_nll_loss: var is of incorrect size, {} for an input of {}", given.shape(),
         input.shape());
  }
  return given;
}

}  // namespace

Tensor mse_loss_composite(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                          std::optional<bool> reduce, std::string_view reduction, const Tensor& weight) {
  reduction = chosen_reduction("mse_loss", size_average, reduce, reduction);
  require_shape_of_input("mse_loss", "weight", weight, input);
  return weighted_average(_squared_error(input, target), weight, reduction);
}

Tensor l1_loss_composite(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                         std::optional<bool> reduce, std::string_view reduction, const Tensor& weight) {
  reduction = chosen_reduction("l1_loss", size_average, reduce, reduction);
  require_shape_of_input("l1_loss", "weight", weight, input);
  return weighted_average(_absolute_error(input, target), weight, reduction);
}

Tensor smooth_l1_loss_composite(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                                std::optional<bool> reduce, std::string_view reduction, double beta) {
  reduction = chosen_reduction("smooth_l1_loss", size_average, reduce, reduction);
  require(beta >= 0, "smooth_l1_loss: beta must be at least 0, got {}", beta);
  // The reciprocal of a smaller beta could overflow float32.
  return reduced(beta < 1e-38 ? _absolute_error(input, target) : _huber_error(input, target, beta, 1 / beta),
                 reduction);
}

Tensor huber_loss_composite(const Tensor& input, const Tensor& target, std::string_view reduction, double delta,
                            const Tensor& weight) {
  require_reduction("huber_loss", reduction);
  require(delta > 0, "huber_loss: delta must be positive, got {}", delta);
  require_shape_of_input("huber_loss", "weight", weight, input);
  return reduced(times(_huber_error(input, target, delta, 1), weight), reduction);
}

Tensor binary_cross_entropy_composite(const Tensor& input, const Tensor& target, const Tensor& weight,
                                      std::optional<bool> size_average, std::optional<bool> reduce,
                                      std::string_view reduction) {
  reduction = chosen_reduction("binary_cross_entropy", size_average, reduce, reduction);
  require_shape_of_input("binary_cross_entropy", "target", target, input);
  require_fitting("binary_cross_entropy", "weight", weight, input);
  Tensor loss = reduced(times(_binary_surprisal(input, target), weight), reduction);
  // An element out of range gives NaN, so only then need the elements be searched.
  if (has_values(loss) && std::isnan(item(loss.rank() == 0 ? loss : sum(detach(loss))).real())) {
    require_probabilities("input", input);
    require_probabilities("target", target);
  }
  return loss;
}

Tensor binary_cross_entropy_with_logits_composite(const Tensor& input, const Tensor& target, const Tensor& weight,
                                                  std::optional<bool> size_average, std::optional<bool> reduce,
                                                  std::string_view reduction, const Tensor& pos_weight) {
  constexpr const char* kOp = "binary_cross_entropy_with_logits";
  reduction = chosen_reduction(kOp, size_average, reduce, reduction);
  require_shape_of_input(kOp, "target", target, input);
  require_fitting(kOp, "weight", weight, input);
  require_fitting(kOp, "pos_weight", pos_weight, input);
  const Tensor losses = _logistic_surprisal(input, target, pos_weight.defined() ? Operand(pos_weight) : Operand(1));
  return reduced(times(losses, weight), reduction);
}

Tensor multilabel_soft_margin_loss_composite(const Tensor& input, const Tensor& target, const Tensor& weight,
                                             std::optional<bool> size_average, std::optional<bool> reduce,
                                             std::string_view reduction) {
  reduction = chosen_reduction("multilabel_soft_margin_loss", size_average, reduce, reduction);
  const int64_t labels = wrap_existing_dim("multilabel_soft_margin_loss", -1, input);
  return reduced(sum(times(_logistic_surprisal(input, target), weight), {labels}) / input.size(labels), reduction);
}

Tensor soft_margin_loss_composite(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                                  std::optional<bool> reduce, std::string_view reduction) {
  reduction = chosen_reduction("soft_margin_loss", size_average, reduce, reduction);
  require_fitting("soft_margin_loss", "target", target, input);
  return -reduced(logsigmoid(input * target), reduction);
}

Tensor kl_div_composite(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                        std::optional<bool> reduce, std::string_view reduction, bool log_target) {
  const bool is_per_sample = reduction == "batchmean";
  reduction = chosen_reduction("kl_div", size_average, reduce, is_per_sample ? "sum" : reduction);
  require(is_floating(target.dtype()), "kl_div: the target must be floating point, got {}", target.dtype());
  Tensor loss =
      reduced(log_target ? exp(target) * (target - input) : xlogy(target, target) - target * input, reduction);
  return is_per_sample ? loss / size_along(input, 0) : loss;
}

Tensor poisson_nll_loss_composite(const Tensor& input, const Tensor& target, bool log_input, bool full,
                                  std::optional<bool> size_average, double eps, std::optional<bool> reduce,
                                  std::string_view reduction) {
  reduction = chosen_reduction("poisson_nll_loss", size_average, reduce, reduction);
  const Tensor rate = as_floating(input);
  Tensor losses = log_input ? exp(rate) - target * rate : rate - target * log(rate + eps);
  if (full) {
    const Tensor count = as_floating(target);
    losses = losses + where(le(count, 1), 0, count * log(count) - count + log(count * kTwoPi) * 0.5);
  }
  return reduced(losses, reduction);
}

Tensor gaussian_nll_loss_composite(const Tensor& input, const Tensor& target, Operand var, bool full, double eps,
                                   std::string_view reduction) {
  require_reduction("gaussian_nll_loss", reduction);
  const Tensor given = variances_for(input, var);
  if (holds_anywhere(lt(given, 0))) fail(ErrorKind::kValue, "gaussian_nll_loss: var has negative entries");
  const Tensor variance = raised_to(given, eps);
  const Tensor spread = log(full ? variance * kTwoPi : variance);
  return reduced(spread + _squared_error(input, target) / variance, reduction) * 0.5;
}

}  // namespace eagerly::ops
