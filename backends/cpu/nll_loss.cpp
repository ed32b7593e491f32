// The negative log-likelihood of class indices, with weights and label smoothing, and its gradient.
#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <string_view>

#include "arguments.h"
#include "bad_target.h"
#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

// The arguments that both ops share. A position is a sample, or one place in it.
template <class T>
struct Labels {
  Slices shape;  // of the log-probabilities, along their classes
  const int64_t* targets = nullptr;
  const T* weights = nullptr;  // null if all are 1
  int64_t ignored = 0;
  std::string_view reduction;
  T kept = 1;    // the share of a target's mass that stays with its class
  T spread = 0;  // the share that each class gets besides
  double divisor = 1;

  // `values` starts at the targets, which this checks.
  eg_status read(eg_context* context, const eg_tensor& scores, const eg_value* values) {
    shape = slices_along(scores, scores.rank == 1 ? 0 : 1);
    const bool has_weights = values[1].tag == EG_VALUE_TENSOR;
    targets = dense_input<int64_t>(context, *values[0].as.tensor);
    if (has_weights) weights = dense_input<T>(context, *values[1].as.tensor);
    if (targets == nullptr || (has_weights && weights == nullptr)) return out_of_memory(context);
    ignored = values[2].as.integer;
    reduction = std::string_view(values[3].as.string, values[3].count);
    const auto smoothing = number_as<double>(values[4]);
    kept = static_cast<T>(1 - smoothing);
    if (shape.length > 0) spread = static_cast<T>(smoothing / static_cast<double>(shape.length));

    int64_t counted = 0;
    double mass = 0;
    for (const int64_t target : std::span(targets, positions())) {
      if (target == ignored) continue;
      if (target < 0 || target >= shape.length) return fail_on_target(context, target);
      ++counted;
      if (has_weights) mass += weights[target];
    }
    if (reduction == "mean") divisor = has_weights ? mass : static_cast<double>(counted);
    return EG_OK;
  }

  [[nodiscard]] int64_t positions() const { return shape.outer * shape.inner; }
  [[nodiscard]] T weight(int64_t label) const { return weights == nullptr ? 1 : weights[label]; }

  // Calls `visit(position, count, offset)` for runs of positions within one sample. `offset` is where the run's
  // elements for the first class are.
  template <class Function>
  void for_each_run(const eg_context& context, int64_t elements, const Function& visit) const {
    parallel_for(context, positions(), elements, kLightGrain, [&](int64_t first, int64_t last) {
      int64_t place = shape.inner == 0 ? 0 : first % shape.inner;
      for (int64_t start = (first - place) * shape.length; first < last; start += shape.length * shape.inner) {
        const int64_t count = std::min(shape.inner - place, last - first);
        visit(first, count, start + place);
        first += count;
        place = 0;
      }
    });
  }
};

template <class T>
T weighted_total(const T* row, const T* weights, int64_t length) {
  // Independent sums, which the compiler keeps in vectors.
  constexpr int64_t kSums = 16;
  std::array<T, kSums> sums{};
  int64_t at = 0;
  if (weights == nullptr) {
    for (; at + kSums <= length; at += kSums) {
      for (int64_t i = 0; i < kSums; ++i) sums[i] += row[at + i];
    }
  } else {
    for (; at + kSums <= length; at += kSums) {
      for (int64_t i = 0; i < kSums; ++i) sums[i] += row[at + i] * weights[at + i];
    }
  }
  T total = std::accumulate(sums.begin(), sums.end(), T{0});
  for (; at < length; ++at) total += weights == nullptr ? row[at] : row[at] * weights[at];
  return total;
}

template <class T>
void write_class_totals(const Labels<T>& labels, const T* scores, int64_t count, T* totals) {
  if (labels.shape.inner == 1) {
    *totals = weighted_total(scores, labels.weights, labels.shape.length);
    return;
  }
  std::fill_n(totals, count, T{0});
  for (int64_t label = 0; label < labels.shape.length; ++label) {
    const T weight = labels.weight(label);
    for (int64_t i = 0; i < count; ++i) totals[i] += weight * scores[label * labels.shape.inner + i];
  }
}

template <class T>
eg_status forward_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& result = *values[count - 1].as.tensor;
  Labels<T> labels;
  if (const eg_status status = labels.read(context, input, values + 1); status != EG_OK) return status;
  const int64_t positions = labels.positions();
  const T* scores = dense_input<T>(context, input);
  std::array<T, 256> few_losses;
  T* losses = positions <= std::ssize(few_losses)
                  ? few_losses.data()
                  : static_cast<T*>(scratch_elements(context, positions, dtype_of<T>()));
  if (scores == nullptr || losses == nullptr) return out_of_memory(context);

  const bool smooths = labels.spread != 0;
  // A position that is read alone costs a cache line.
  labels.for_each_run(*context, smooths ? input.numel : 16 * positions,
                      [&](int64_t first, int64_t run, int64_t offset) {
                        if (smooths) write_class_totals(labels, scores + offset, run, losses + first);
                        for (int64_t i = 0; i < run; ++i) {
                          const int64_t target = labels.targets[first + i];
                          T& loss = losses[first + i];
                          if (target == labels.ignored) {
                            loss = 0;
                            continue;
                          }
                          const T own = labels.weight(target) * scores[offset + target * labels.shape.inner + i];
                          loss = smooths ? -(labels.kept * own + labels.spread * loss) : -own;
                        }
                      });

  if (labels.reduction == "none") {
    convert_run(bytes_of(result), result.dtype, losses, dtype_of<T>(), positions);
    return EG_OK;
  }
  const double total = std::reduce(losses, losses + positions, 0.0) / labels.divisor;
  convert_run(bytes_of(result), result.dtype, &total, EG_FLOAT64, 1);
  return EG_OK;
}

// Every class's part of the gradient, given that of each position's loss.
template <class T>
void write_spread_gradients(const Labels<T>& labels, const T* shares, int64_t count, T* out) {
  const int64_t classes = labels.shape.length;
  if (labels.shape.inner != 1) {
    for (int64_t label = 0; label < classes; ++label) {
      T* row = out + label * labels.shape.inner;
      const T factor = labels.spread * labels.weight(label);
      if (labels.spread == 0) {
        std::fill_n(row, count, T{0});
      } else {
        std::transform(shares, shares + count, row, [=](T share) { return factor * share; });
      }
    }
  } else if (labels.spread == 0) {
    std::fill_n(out, classes, T{0});
  } else if (const T factor = labels.spread * *shares; labels.weights == nullptr) {
    std::fill_n(out, classes, factor);
  } else {
    std::transform(labels.weights, labels.weights + classes, out, [=](T weight) { return factor * weight; });
  }
}

template <class T>
eg_status backward_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& result = *values[count - 1].as.tensor;
  Labels<T> labels;
  if (const eg_status status = labels.read(context, result, values + 2); status != EG_OK) return status;
  const T* upstream = dense_input<T>(context, *values[0].as.tensor);
  T* out = dense_result<T>(context, result);
  auto* shares = static_cast<T*>(scratch_elements(context, labels.positions(), dtype_of<T>()));
  if (upstream == nullptr || out == nullptr || shares == nullptr) return out_of_memory(context);

  const int64_t upstream_step = labels.reduction == "none" ? 1 : 0;
  const auto scale = static_cast<T>(-1 / labels.divisor);
  labels.for_each_run(*context, result.numel, [&](int64_t first, int64_t run, int64_t offset) {
    for (int64_t at = first; at < first + run; ++at) {
      shares[at] = labels.targets[at] == labels.ignored ? 0 : scale * upstream[at * upstream_step];
    }
    write_spread_gradients(labels, shares + first, run, out + offset);
    for (int64_t i = 0; i < run; ++i) {
      const int64_t target = labels.targets[first + i];
      if (target == labels.ignored) continue;
      out[offset + target * labels.shape.inner + i] += labels.kept * labels.weight(target) * shares[first + i];
    }
  });
  return finish_result(*context, result, out);
}

template <class T>
void register_type(Registrar& registrar, uint32_t dtypes) {
  registrar.add("_nll_loss", "(Tensor, Tensor, Tensor?, int, str, float) -> Tensor", dtypes, forward_kernel<T>);
  registrar.add("_nll_loss_backward", "(Tensor, int[], Tensor, Tensor?, int, str, float) -> Tensor", dtypes,
                backward_kernel<T>);
}

}  // namespace

void register_nll_loss(Registrar& registrar) {
  register_type<float>(registrar, kFloatDtypes);
  register_type<double>(registrar, kDoubleDtypes);
}

}  // namespace eagerly::cpu
