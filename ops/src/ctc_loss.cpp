// The forward recursion of "Connectionist temporal classification" by Graves, Fernandez, Gomez and Schmidhuber. Its
// states are a target's labels with a blank before, between and after them.
#include <algorithm>
#include <cmath>

#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/logarithm.h"
#include "eagerly/ops/families/margin_loss.h"
#include "losses.h"

namespace eagerly::ops {
namespace {

// Stands for the logarithm of zero, whose gradients would be NaN.
constexpr double kNever = -1e30;

std::vector<int64_t> lengths_in(const char* name, const Tensor& tensor) {
  require(!is_floating(tensor.dtype()) && has_values(tensor), "ctc_loss: {} must hold integers, got {} on {}", name,
          tensor.dtype(), tensor.device());
  const HostElements elements(contiguous(tensor));
  std::vector<int64_t> lengths(tensor.numel());
  for (int64_t i = 0; i < tensor.numel(); ++i) lengths[i] = elements[i].integer();
  return lengths;
}

Tensor column_of(IntList values, Device device) {
  const Tensor column = empty({std::ssize(values), 1}, DType::kInt64, Device());
  std::ranges::copy(values, static_cast<int64_t*>(HostElements(column, Access::kWrite).address(0)));
  return convert(column, DType::kInt64, device);
}

int64_t checked_longest(const char* name, IntList lengths, int64_t sequences, int64_t limit) {
  require(std::ssize(lengths) == sequences, "ctc_loss: {} must have one length for each of {} sequences, got {}", name,
          sequences, lengths.size());
  for (const int64_t length : lengths) {
    require(length >= 0 && length <= limit, "ctc_loss: {} must be from 0 to {}, got {}", name, limit, length);
  }
  return std::ranges::max(lengths);
}

// A row of labels for each sequence, with blanks after its end.
Tensor label_rows(const Tensor& targets, IntList lengths, int64_t sequences, int64_t blank) {
  require(
      !is_floating(targets.dtype()) && (targets.rank() == 1 || (targets.rank() == 2 && targets.size(0) == sequences)),
      "ctc_loss: targets must be integers, in a vector or in {} rows; got {} of shape {}", sequences, targets.dtype(),
      targets.shape());
  const int64_t longest = checked_longest("target_lengths", lengths, sequences, targets.shape().back());
  std::vector<int64_t> starts;
  int64_t end = 0;
  for (const int64_t length : lengths) {
    starts.push_back(end);
    end += targets.rank() == 1 ? length : targets.size(1);
    if (end > targets.numel()) break;
  }
  require(end == targets.numel(), "ctc_loss: target_lengths must sum to the {} concatenated targets", targets.numel());
  const Tensor positions = arange(longest, std::nullopt, targets.device());
  const Tensor is_label = lt(positions, column_of(lengths, targets.device()));
  const Tensor sources = where(is_label, column_of(starts, targets.device()) + positions, 0);
  const Tensor labels = index_select(flatten(convert(targets, DType::kInt64)), 0, flatten(sources));
  return where(is_label, view_as(labels, sources), blank);
}

// The class of each state.
Tensor with_blanks(const Tensor& labels, int64_t blank) {
  const Tensor pairs = flatten(stack({full_like(labels, blank), labels}, 2), 1);
  return cat({pairs, new_full(labels, {labels.size(0), 1}, blank)}, 1);
}

// The log-probability of being in each state at the end of each sequence.
Tensor final_states(const Tensor& log_probs, const Tensor& classes, const Tensor& is_running) {
  const int64_t sequences = classes.size(0);
  const int64_t states = classes.size(1);
  const Tensor never = new_full(log_probs, {sequences, 2}, kNever);
  // A blank may be skipped only between different labels.
  const Tensor earlier = narrow(cat({new_zeros(classes, {sequences, 2}), classes}, 1), 1, 0, states);
  const Tensor may_skip = ne(classes, earlier);
  const Tensor emitted = gather(log_probs, 2, expand(classes, {log_probs.size(0), sequences, states}));
  const std::vector<Tensor> steps = unbind(clamp_min(emitted, kNever));

  Tensor reached = cat({new_zeros(log_probs, {sequences, 1}), new_full(log_probs, {sequences, states - 1}, kNever)}, 1);
  for (int64_t time = 0; time < std::ssize(steps); ++time) {
    const Tensor padded = cat({never, reached}, 1);
    const Tensor arriving =
        logaddexp(narrow(padded, 1, 1, states), where(may_skip, narrow(padded, 1, 0, states), kNever));
    reached = where(select(is_running, 0, time), logaddexp(reached, arriving) + steps[time], reached);
  }
  return reached;
}

}  // namespace

Tensor ctc_loss_composite(const Tensor& log_probs, const Tensor& targets, IntList input_lengths, IntList target_lengths,
                          int64_t blank, std::string_view reduction, bool zero_infinity) {
  require_reduction("ctc_loss", reduction);
  require((log_probs.rank() == 2 || log_probs.rank() == 3) && log_probs.numel() > 0,
          "ctc_loss: log_probs must be a non-empty tensor by time, sequence (if batched) and class, got the shape {}",
          log_probs.shape());
  const Tensor batch = log_probs.rank() == 3 ? log_probs : unsqueeze(log_probs, 1);
  const Device device = batch.device();
  const int64_t sequences = batch.size(1);
  require(blank >= 0 && blank < batch.size(2), "ctc_loss: blank must be one of {} classes, got {}", batch.size(2),
          blank);
  checked_longest("input_lengths", input_lengths, sequences, batch.size(0));
  const Tensor labels = convert(label_rows(targets, target_lengths, sequences, blank), DType::kInt64, device);

  const Tensor is_running =
      lt(view(arange(batch.size(0), std::nullopt, device), {-1, 1, 1}), column_of(input_lengths, device));
  const Tensor used = where(is_running, batch, 0);
  const Tensor reached = final_states(used, with_blanks(labels, blank), is_running);
  const Tensor lengths = column_of(target_lengths, device);
  const Tensor on_label = where(gt(lengths, 0), gather(reached, 1, clamp_min(lengths * 2 - 1, 0)), kNever);
  Tensor losses = -flatten(logaddexp(gather(reached, 1, lengths * 2), on_label));
  if (autograd::requires_grad(used)) {
    // This adds nothing to the loss, and to its gradient the term by which PyTorch's differs from the true one.
    const Tensor mass = sum(exp(used), {0, 2});
    losses = losses + (mass - detach(mass));
  }
  losses = where(gt(losses, kNever / -2), zero_infinity ? 0.0 : INFINITY, losses);
  if (reduction == "mean") return mean(losses / clamp_min(flatten(lengths), 1));
  return reduced(log_probs.rank() == 3 ? losses : reshape(losses, {}), reduction);
}

Tensor ctc_loss_of_tensors_composite(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                                     const Tensor& target_lengths, int64_t blank, std::string_view reduction,
                                     bool zero_infinity) {
  return ctc_loss(log_probs, targets, lengths_in("input_lengths", input_lengths),
                  lengths_in("target_lengths", target_lengths), blank, reduction, zero_infinity);
}

}  // namespace eagerly::ops
