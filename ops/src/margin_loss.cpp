#include "eagerly/ops/families/margin_loss.h"

#include "eagerly/ops/families/activation.h"
#include "eagerly/ops/families/distance.h"
#include "eagerly/ops/families/indexing.h"
#include "losses.h"

namespace eagerly::ops {
namespace {

// Scores as a matrix with a row for each sample.
Tensor score_rows(const char* op, const Tensor& input) {
  require(input.rank() <= 2 && (input.rank() == 0 || input.shape().back() > 0),
          "{}: expected a non-empty vector, or a matrix with non-empty rows, but got the shape {}", op, input.shape());
  return input.rank() == 2 ? input : reshape(input, {1, input.numel()});
}

void require_class_indices(const char* op, const Tensor& target, int64_t lowest, int64_t classes) {
  require(target.dtype() == DType::kInt64, "{}: expected int64 classes, got {}", op, target.dtype());
  require(!holds_anywhere(bitwise_or(lt(target, lowest), ge(target, classes))),
          "{}: a target is out of range; it must be from {} to {}", op, lowest, classes - 1);
}

}  // namespace

Tensor margin_ranking_loss_composite(const Tensor& input1, const Tensor& input2, const Tensor& target, double margin,
                                     std::optional<bool> size_average, std::optional<bool> reduce,
                                     std::string_view reduction) {
  reduction = chosen_reduction("margin_ranking_loss", size_average, reduce, reduction);
  require(input1.rank() == input2.rank() && input1.rank() == target.rank(),
          "margin_ranking_loss: all tensors must have the same number of dimensions, got {}, {} and {}", input1.shape(),
          input2.shape(), target.shape());
  return reduced(relu(target * (input2 - as_floating(input1)) + margin), reduction);
}

Tensor hinge_embedding_loss_composite(const Tensor& input, const Tensor& target, double margin,
                                      std::optional<bool> size_average, std::optional<bool> reduce,
                                      std::string_view reduction) {
  reduction = chosen_reduction("hinge_embedding_loss", size_average, reduce, reduction);
  // A target that is neither 1 nor -1 takes both parts.
  return reduced(where(ne(target, 1), relu(sub(margin, input)), 0) + where(ne(target, -1), input, 0), reduction);
}

Tensor cosine_embedding_loss_composite(const Tensor& input1, const Tensor& input2, const Tensor& target, double margin,
                                       std::optional<bool> size_average, std::optional<bool> reduce,
                                       std::string_view reduction) {
  constexpr double kEpsilon = 1e-12;
  reduction = chosen_reduction("cosine_embedding_loss", size_average, reduce, reduction);
  require(target.rank() <= 1 && input1.rank() == target.rank() + 1 && input2.rank() == input1.rank(),
          "cosine_embedding_loss: expected matrices with a 1-D target or vectors with a 0-D one, got {}, {} and {}",
          input1.shape(), input2.shape(), target.shape());
  const Tensor a = as_floating(input1);
  const Tensor b = as_floating(input2);
  const Tensor cosine = sum(a * b, {-1}) / sqrt((sum(square(a), {-1}) + kEpsilon) * (sum(square(b), {-1}) + kEpsilon));
  return reduced(where(eq(target, 1), sub(1, cosine), where(eq(target, -1), relu(cosine - margin), 0)), reduction);
}

Tensor multi_margin_loss_composite(const Tensor& input, const Tensor& target, int64_t p, double margin,
                                   const Tensor& weight, std::optional<bool> size_average, std::optional<bool> reduce,
                                   std::string_view reduction) {
  constexpr const char* kOp = "multi_margin_loss";
  reduction = chosen_reduction(kOp, size_average, reduce, reduction);
  if (p != 1 && p != 2) fail(ErrorKind::kValue, "{}: p must be 1 or 2, got {}", kOp, p);
  if (weight.defined() && weight.rank() != 1) {
    fail(ErrorKind::kValue, "{}: the weight must be one-dimensional, got the shape {}", kOp, weight.shape());
  }
  const Tensor scores = score_rows(kOp, input);
  const int64_t classes = scores.size(1);
  require(target.rank() <= 1 && target.numel() == scores.size(0),
          "{}: the target {} must have one class for each row of the input {}", kOp, target.shape(), input.shape());
  if (weight.defined()) {
    require(weight.numel() == classes, "{}: expected {} weights, got {}", kOp, classes, weight.numel());
  }
  require_class_indices(kOp, target, 0, classes);

  const Tensor chosen = reshape(target, {scores.size(0), 1});
  const Tensor is_chosen = eq(chosen, arange(classes, std::nullopt, input.device()));
  const Tensor shortfalls = where(is_chosen, 0, relu(scores - gather(scores, 1, chosen) + margin));
  Tensor losses = mean(p == 1 ? shortfalls : square(shortfalls), {1});
  if (weight.defined()) losses = losses * index_select(weight, 0, flatten(chosen));
  return reduced(target.rank() == 0 ? reshape(losses, {}) : losses, reduction);
}

Tensor multilabel_margin_loss_composite(const Tensor& input, const Tensor& target, std::optional<bool> size_average,
                                        std::optional<bool> reduce, std::string_view reduction) {
  constexpr const char* kOp = "multilabel_margin_loss";
  reduction = chosen_reduction(kOp, size_average, reduce, reduction);
  const Tensor scores = score_rows(kOp, input);
  const int64_t classes = scores.size(1);
  require(
      input.rank() == 2 ? same_shape(target.shape(), input.shape()) : target.rank() <= 1 && target.numel() == classes,
      "{}: inconsistent target size {} for an input of size {}", kOp, target.shape(), input.shape());
  require_class_indices(kOp, target, -1, classes);

  const Tensor lists = reshape(target, scores.shape());
  const Tensor positions = arange(classes, std::nullopt, input.device());
  const Tensor lengths = amin(where(lt(lists, 0), positions, classes), {1}, /*keepdim=*/true);
  // The work is by listed class and class, and most lists are short.
  const int64_t longest = has_values(lengths) && lengths.numel() > 0 ? item(amax(lengths)).integer() : classes;
  const Tensor is_listed = lt(narrow(positions, 0, 0, longest), lengths);
  const Tensor listed = where(is_listed, narrow(lists, 1, 0, longest), 0);
  const Tensor is_other = eq(scatter_add(zeros_like(lists), 1, listed, convert(is_listed, DType::kInt64)), 0);
  const Tensor shortfalls = relu(unsqueeze(scores + 1, 1) - unsqueeze(gather(scores, 1, listed), 2));
  const Tensor counts = bitwise_and(unsqueeze(is_listed, 2), unsqueeze(is_other, 1));
  const Tensor losses = sum(where(counts, shortfalls, 0), {1, 2}) / classes;
  return reduced(input.rank() == 2 ? losses : reshape(losses, {}), reduction);
}

Tensor triplet_margin_loss_composite(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                                     double margin, double p, double eps, bool swap, std::optional<bool> size_average,
                                     std::optional<bool> reduce, std::string_view reduction) {
  reduction = chosen_reduction("triplet_margin_loss", size_average, reduce, reduction);
  if (!(margin > 0)) fail(ErrorKind::kValue, "triplet_margin_loss: margin must be greater than 0, got {}", margin);
  require(anchor.rank() == positive.rank() && anchor.rank() == negative.rank(),
          "triplet_margin_loss: all tensors must have the same number of dimensions, got {}, {} and {}", anchor.shape(),
          positive.shape(), negative.shape());
  Tensor apart = pairwise_distance(anchor, negative, p, eps);
  if (swap) apart = minimum(apart, pairwise_distance(positive, negative, p, eps));
  return reduced(relu(pairwise_distance(anchor, positive, p, eps) + margin - apart), reduction);
}

}  // namespace eagerly::ops
