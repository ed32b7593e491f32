#include "eagerly/ops/families/loss.h"
#include "eagerly/ops/families/activation.h"
#include "eagerly/ops/families/indexing.h"
#include "losses.h"

namespace eagerly::ops {
namespace {

int64_t class_dim(IntList scores) { return scores.size() == 1 ? 0 : 1; }

void require_classes(const char* op, IntList scores, DType dtype, const Tensor& weight) {
  if (scores.empty()) fail(ErrorKind::kValue, "{}: the input needs a dimension of classes, but is 0-d", op);
  if (!weight.defined()) return;
  const int64_t classes = scores[class_dim(scores)];
  require(same_shape(weight.shape(), {classes}),
          "{}: the weight must have one element for each of {} classes, got the shape {}", op, classes, weight.shape());
  require(weight.dtype() == dtype, "{}: expected tensors of the same dtype, got {} and {}", op, dtype, weight.dtype());
}

void require_targets(const char* op, IntList scores, const Tensor& target) {
  require(target.dtype() == DType::kInt64, "{}: expected int64 classes, got {}", op, target.dtype());
  if (scores.size() > 1 && (target.rank() == 0 || target.size(0) != scores[0])) {
    fail(ErrorKind::kValue, "{}: Expected input batch_size ({}) to match the target of shape {}", op, scores[0],
         target.shape());
  }
  const bool matches = scores.size() == 1 ? target.rank() <= 1 && target.numel() == 1
                                          : same_shape(target.shape().subspan(1), scores.subspan(2));
  require(matches, "{}: the target {} must have the shape of the input {} without its classes", op, target.shape(),
          scores);
}

Shape checked_loss_shape(IntList scores, DType dtype, const Tensor& target, const Tensor& weight,
                         std::string_view reduction) {
  require_reduction("nll_loss", reduction);
  require_classes("nll_loss", scores, dtype, weight);
  require_targets("nll_loss", scores, target);
  return reduction == "none" && scores.size() > 1 ? Shape(target.shape()) : Shape();
}

// PyTorch takes classes as uint8 too.
Tensor class_indices(const Tensor& target) {
  return target.dtype() == DType::kUInt8 ? convert(target, DType::kInt64) : target;
}

// A vector with an element for each class, placed to broadcast against the scores.
Tensor along_classes(const Tensor& vector, IntList scores) {
  Shape shape(scores.size(), 1);
  shape[class_dim(scores)] = vector.numel();
  return reshape(vector, shape);
}

Tensor weighted(const Tensor& per_class, const Tensor& weight) {
  return weight.defined() ? per_class * along_classes(weight, per_class.shape()) : per_class;
}

struct CountedTargets {
  CountedTargets(IntList scores, const Tensor& target, int64_t ignore_index) {
    const Tensor given = scores.size() == 1 ? reshape(target, {}) : target;
    counts = ne(given, ignore_index);
    classes = where(counts, given, 0);
  }

  // What a mean divides by.
  [[nodiscard]] Tensor mass(const Tensor& weight) const {
    return sum(weight.defined() ? where(counts, view_as(index_select(weight, 0, flatten(classes)), classes), 0)
                                : counts);
  }

  Tensor counts;   // whether each is not ignored
  Tensor classes;  // 0 where it is
};

Tensor loss_of_classes(const Tensor& log_probs, const Tensor& target, const Tensor& weight, int64_t ignore_index,
                       std::string_view reduction, double smoothing) {
  if (!weight.defined() || !autograd::requires_grad(weight)) {
    return _nll_loss(log_probs, target, weight, ignore_index, reduction, smoothing);
  }
  const Tensor loss =
      fused_nll_loss_composite(widened(log_probs), target, widened(weight), ignore_index, reduction, smoothing);
  return convert(loss, log_probs.dtype());
}

}  // namespace

Tensor nll_loss_composite(const Tensor& input, const Tensor& target, const Tensor& weight,
                          std::optional<bool> size_average, int64_t ignore_index, std::optional<bool> reduce,
                          std::string_view reduction) {
  reduction = chosen_reduction("nll_loss", size_average, reduce, reduction);
  const Tensor classes = class_indices(target);
  require_classes("nll_loss", input.shape(), input.dtype(), weight);
  require_targets("nll_loss", input.shape(), classes);
  return loss_of_classes(input, classes, weight, ignore_index, reduction, 0);
}

Tensor cross_entropy_composite(const Tensor& input, const Tensor& target, const Tensor& weight,
                               std::optional<bool> size_average, int64_t ignore_index, std::optional<bool> reduce,
                               std::string_view reduction, double label_smoothing) {
  reduction = chosen_reduction("cross_entropy", size_average, reduce, reduction);
  require_classes("cross_entropy", input.shape(), input.dtype(), weight);
  require(label_smoothing >= 0 && label_smoothing <= 1,
          "cross_entropy: label_smoothing must be between 0.0 and 1.0, got {}", label_smoothing);
  const int64_t dim = class_dim(input.shape());
  if (!is_floating(target.dtype()) || !same_shape(target.shape(), input.shape())) {
    const Tensor classes = class_indices(target);
    if (input.rank() == 2 && !weight.defined() && label_smoothing == 0) {
      return _cross_entropy(input, classes, ignore_index, reduction);
    }
    require_targets("cross_entropy", input.shape(), classes);
    const Tensor loss =
        loss_of_classes(log_softmax(widened(input), dim), classes, weight.defined() ? widened(weight) : weight,
                        ignore_index, reduction, label_smoothing);
    return convert(loss, input.dtype());
  }
  require(ignore_index < 0, "cross_entropy: ignore_index is not supported for floating point target");
  Tensor probs = widened(target);
  if (label_smoothing > 0)
    probs = probs * (1 - label_smoothing) + label_smoothing / static_cast<double>(input.size(dim));
  const Tensor losses = -sum(weighted(log_softmax(widened(input), dim), weight) * probs, {dim});
  return convert(reduced(losses, reduction), promote_types(input.dtype(), target.dtype()));
}

TensorSpec fused_nll_loss_shape(const Tensor& input, const Tensor& target, const Tensor& weight,
                                int64_t /*ignore_index*/, std::string_view reduction, double /*smoothing*/) {
  return {checked_loss_shape(input.shape(), input.dtype(), target, weight, reduction), input.dtype()};
}

Tensor fused_nll_loss_composite(const Tensor& input, const Tensor& target, const Tensor& weight, int64_t ignore_index,
                                std::string_view reduction, double smoothing) {
  const int64_t dim = class_dim(input.shape());
  const CountedTargets targets(input.shape(), target, ignore_index);
  const Tensor scores = weighted(input, weight);
  Tensor gains = squeeze(gather(scores, dim, unsqueeze(targets.classes, dim)), IntList{dim});
  if (smoothing != 0) gains = gains * (1 - smoothing) + mean(scores, {dim}) * smoothing;
  const Tensor losses = where(targets.counts, -gains, 0);
  return reduction == "mean" ? sum(losses) / targets.mass(weight) : reduced(losses, reduction);
}

TensorSpec fused_nll_loss_backward_shape(const Tensor& upstream, IntList size, const Tensor& target,
                                         const Tensor& weight, int64_t /*ignore_index*/, std::string_view reduction,
                                         double /*smoothing*/) {
  const Shape loss = checked_loss_shape(size, upstream.dtype(), target, weight, reduction);
  require(same_shape(upstream.shape(), loss), "nll_loss backward: the gradient {} must match the loss {}",
          upstream.shape(), loss);
  return {Shape(size), upstream.dtype()};
}

Tensor fused_nll_loss_backward_composite(const Tensor& upstream, IntList size, const Tensor& target,
                                         const Tensor& weight, int64_t ignore_index, std::string_view reduction,
                                         double smoothing) {
  const int64_t dim = class_dim(size);
  const CountedTargets targets(size, target, ignore_index);
  const Tensor shares = where(targets.counts, reduction == "mean" ? -upstream / targets.mass(weight) : -upstream, 0);
  const Tensor column = unsqueeze(shares, dim);
  const Tensor even =
      smoothing == 0 ? new_zeros(column, size) : expand(column * (smoothing / static_cast<double>(size[dim])), size);
  return weighted(scatter_add(even, dim, unsqueeze(targets.classes, dim), column * (1 - smoothing)), weight);
}

TensorSpec fused_cross_entropy_shape(const Tensor& input, const Tensor& target, int64_t /*ignore_index*/,
                                     std::string_view reduction) {
  require_reduction("cross_entropy", reduction);
  require_rank("cross_entropy", input, 2);
  require_targets("cross_entropy", input.shape(), target);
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
