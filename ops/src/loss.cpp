#include "eagerly/ops/families/loss.h"
#include "checks.h"
#include "eagerly/ops/families/activation.h"
#include "eagerly/ops/families/indexing.h"

namespace eagerly::ops {
namespace {

void require_reduction(const char* op, std::string_view reduction) {
  if (reduction != "mean" && reduction != "sum" && reduction != "none") {
    fail(ErrorKind::kValue, "{}: '{}' is not a valid value for reduction; use 'mean', 'sum' or 'none'", op, reduction);
  }
}

Tensor reduced(const Tensor& losses, std::string_view reduction) {
  return reduction == "none" ? losses : reduction == "sum" ? sum(losses) : mean(losses);
}

int64_t class_dim(const Tensor& input) { return input.rank() == 1 ? 0 : 1; }

void require_classes(const char* op, const Tensor& input, const Tensor& weight) {
  if (input.rank() == 0) fail(ErrorKind::kValue, "{}: the input needs a dimension of classes, but is 0-d", op);
  if (!weight.defined()) return;
  const int64_t classes = input.size(class_dim(input));
  require(same_shape(weight.shape(), {classes}),
          "{}: the weight must have one element for each of {} classes, got the shape {}", op, classes, weight.shape());
  same_dtype(op, input, weight);
}

void require_targets(const char* op, const Tensor& input, const Tensor& target) {
  require(target.dtype() == DType::kInt64 || target.dtype() == DType::kUInt8, "{}: expected int64 classes, got {}", op,
          target.dtype());
  if (input.rank() > 1 && (target.rank() == 0 || target.size(0) != input.size(0))) {
    fail(ErrorKind::kValue, "{}: Expected input batch_size ({}) to match the target of shape {}", op, input.size(0),
         target.shape());
  }
  const bool matches = input.rank() == 1 ? target.rank() <= 1 && target.numel() == 1
                                         : same_shape(target.shape().subspan(1), input.shape().subspan(2));
  require(matches, "{}: the target {} must have the shape of the input {} without its classes", op, target.shape(),
          input.shape());
}

// The weights, placed to broadcast along the classes.
Tensor weighted(const Tensor& per_class, const Tensor& weight) {
  if (!weight.defined()) return per_class;
  Shape shape(per_class.rank(), 1);
  shape[class_dim(per_class)] = weight.numel();
  return per_class * reshape(weight, shape);
}

// The loss for class indices, with `smoothing` of each target's mass spread evenly over the classes.
Tensor loss_of_classes(const Tensor& log_probs, const Tensor& target, const Tensor& weight, int64_t ignore_index,
                       std::string_view reduction, double smoothing) {
  const int64_t dim = class_dim(log_probs);
  const Tensor given = convert(dim == 0 ? reshape(target, {}) : target, DType::kInt64);
  const Tensor counts = ne(given, ignore_index);
  const Tensor classes = where(counts, given, 0);
  const Tensor scores = weighted(log_probs, weight);
  Tensor gains = squeeze(gather(scores, dim, unsqueeze(classes, dim)), IntList{dim});
  if (smoothing > 0) gains = gains * (1 - smoothing) + mean(scores, {dim}) * smoothing;
  const Tensor losses = where(counts, -gains, 0);
  if (reduction != "mean") return reduced(losses, reduction);
  const Tensor mass =
      weight.defined() ? where(counts, view_as(index_select(weight, 0, flatten(classes)), classes), 0) : counts;
  return sum(losses) / sum(mass);
}

}  // namespace

Tensor nll_loss_composite(const Tensor& input, const Tensor& target, const Tensor& weight, int64_t ignore_index,
                          std::string_view reduction) {
  require_reduction("nll_loss", reduction);
  require_classes("nll_loss", input, weight);
  require_targets("nll_loss", input, target);
  return convert(loss_of_classes(widened(input), target, weight, ignore_index, reduction, 0), input.dtype());
}

Tensor cross_entropy_composite(const Tensor& input, const Tensor& target, const Tensor& weight, int64_t ignore_index,
                               std::string_view reduction, double label_smoothing) {
  require_reduction("cross_entropy", reduction);
  require_classes("cross_entropy", input, weight);
  require(label_smoothing >= 0 && label_smoothing <= 1,
          "cross_entropy: label_smoothing must be between 0.0 and 1.0, got {}", label_smoothing);
  const int64_t dim = class_dim(input);
  if (!is_floating(target.dtype()) || !same_shape(target.shape(), input.shape())) {
    require_targets("cross_entropy", input, target);
    if (input.rank() == 2 && !weight.defined() && label_smoothing == 0) {
      return _cross_entropy(input, convert(target, DType::kInt64), ignore_index, reduction);
    }
    return convert(
        loss_of_classes(log_softmax(widened(input), dim), target, weight, ignore_index, reduction, label_smoothing),
        input.dtype());
  }
  require(ignore_index < 0, "cross_entropy: ignore_index is not supported for floating point target");
  const Tensor probs = widened(target) * (1 - label_smoothing) + label_smoothing / static_cast<double>(input.size(dim));
  const Tensor losses = -sum(weighted(log_softmax(widened(input), dim), weight) * probs, {dim});
  return convert(reduced(losses, reduction), promote_types(input.dtype(), target.dtype()));
}

Tensor mse_loss_composite(const Tensor& input, const Tensor& target, std::string_view reduction) {
  require_reduction("mse_loss", reduction);
  const Tensor losses = reduced(square(widened(input) - widened(target)), reduction);
  return is_half(input.dtype()) && input.dtype() == target.dtype() ? convert(losses, input.dtype()) : losses;
}

TensorSpec fused_cross_entropy_shape(const Tensor& input, const Tensor& target, int64_t /*ignore_index*/,
                                     std::string_view reduction) {
  require_reduction("cross_entropy", reduction);
  require_rank("cross_entropy", input, 2);
  require_targets("cross_entropy", input, target);
  require(target.dtype() == DType::kInt64, "cross_entropy: expected int64 classes, got {}", target.dtype());
  return {reduction == "none" ? Shape{input.size(0)} : Shape(), input.dtype()};
}

TensorSpec fused_cross_entropy_backward_shape(const Tensor& upstream, const Tensor& input, const Tensor& target,
                                              int64_t ignore_index, std::string_view reduction) {
  const TensorSpec loss = fused_cross_entropy_shape(input, target, ignore_index, reduction);
  require(same_shape(upstream.shape(), loss.shape), "cross_entropy backward: the gradient {} must match the loss {}",
          upstream.shape(), loss.shape);
  return {Shape(input.shape()), same_dtype("cross_entropy backward", upstream, input)};
}

Tensor fused_cross_entropy_backward_composite(const Tensor& upstream, const Tensor& input, const Tensor& target,
                                              int64_t ignore_index, std::string_view reduction) {
  const Tensor counts = unsqueeze(ne(target, ignore_index), 1);
  const Tensor is_target = eq(unsqueeze(target, 1), arange(input.size(1), std::nullopt, input.device()));
  const Tensor share = reduction == "none"  ? unsqueeze(upstream, 1)
                       : reduction == "sum" ? upstream
                                            : upstream / sum(counts);
  return where(counts, (softmax(input, 1) - is_target) * share, 0);
}

}  // namespace eagerly::ops
