// einsum and tensordot: sums of products over labelled dimensions, taken two tensors at a time through matmul.
#include <algorithm>
#include <array>
#include <bitset>

#include "checks.h"
#include "eagerly/ops/families/contraction.h"
#include "eagerly/ops/families/matmul.h"
#include "eagerly/ops/families/strided.h"
#include "subscripts.h"

namespace eagerly::ops {
namespace {

using LabelSet = std::bitset<kLabelCount>;
using LabelSizes = std::array<int64_t, kLabelCount>;

// A tensor with a distinct label for each dimension.
struct Labelled {
  Tensor tensor;
  Shape labels;
};

LabelSet set_of_labels(IntList labels) {
  LabelSet set;
  for (const int64_t label : labels) set[label] = true;
  return set;
}

Shape labels_among(IntList labels, const LabelSet& chosen) {
  Shape found;
  for (const int64_t label : labels) {
    if (chosen[label]) found.push_back(label);
  }
  return found;
}

int64_t dim_of_label(IntList labels, int64_t label) { return std::ranges::find(labels, label) - labels.begin(); }

Shape chained_labels(std::initializer_list<IntList> groups) {
  Shape all;
  for (const IntList group : groups) all.append(group);
  return all;
}

// Puts the dimensions in the order in which `order` has their labels.
Tensor in_label_order(const Labelled& operand, IntList order) {
  Shape dims;
  for (const int64_t label : order) {
    if (const int64_t dim = dim_of_label(operand.labels, label); dim < operand.tensor.rank()) dims.push_back(dim);
  }
  return std::ranges::is_sorted(dims) ? operand.tensor : permute(operand.tensor, dims);
}

Tensor with_shape(const Tensor& tensor, IntList shape) {
  return same_shape(tensor.shape(), shape) ? tensor : reshape(tensor, shape);
}

Labelled summed_except(const Labelled& operand, const LabelSet& kept, std::optional<DType> dtype) {
  Shape dims;
  for (int64_t dim = 0; dim < operand.tensor.rank(); ++dim) {
    if (!kept[operand.labels[dim]]) dims.push_back(dim);
  }
  if (dims.empty()) return operand;
  return {sum(operand.tensor, dims, /*keepdim=*/false, dtype), labels_among(operand.labels, kept)};
}

// One sum of products. Results are laid out in memory as PyTorch's are, so that the same views of them work.
class Contraction {
 public:
  explicit Contraction(const char* op) : op_(op) { sizes_.fill(1); }

  void include(Tensor tensor, IntList labels) {
    Labelled operand{std::move(tensor), {}};
    for (const int64_t label : labels) {
      const int64_t dim = std::ssize(operand.labels);
      const int64_t size = operand.tensor.size(dim);
      const int64_t earlier = dim_of_label(operand.labels, label);
      const int64_t known = earlier < dim ? operand.tensor.size(earlier) : sizes_[label];
      if (size != known && (earlier < dim || (size != 1 && known != 1))) {
        fail(ErrorKind::kRuntime, "{}: the subscript {} has the size {} in operand {}, which does not match {}", op_,
             describe_label(label), size, operands_.size(), known);
      }
      if (size != 1) sizes_[label] = size;
      if (earlier < dim) {
        operand.tensor = movedim(diagonal(operand.tensor, 0, earlier, dim), {-1}, {earlier});
      } else {
        operand.labels.push_back(label);
      }
    }
    operands_.push_back(std::move(operand));
  }

  Tensor evaluate(IntList output) {
    output_ = output;
    for (Labelled& operand : operands_) drop_broadcast_dims(operand);
    while (operands_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      operands_[first] = contract(operands_[first], operands_[second], needed_without(first, second));
      std::move(operands_.begin() + second + 1, operands_.end(), operands_.begin() + second);
      operands_.pop_back();
    }
    return in_label_order(summed_except(operands_[0], set_of_labels(output), std::nullopt), output);
  }

 private:
  void drop_broadcast_dims(Labelled& operand) const {
    LabelSet kept;
    for (int64_t dim = operand.tensor.rank() - 1; dim >= 0; --dim) {
      kept[operand.labels[dim]] = operand.tensor.size(dim) == sizes_[operand.labels[dim]];
      if (!kept[operand.labels[dim]]) operand.tensor = select(operand.tensor, dim, 0);
    }
    if (operand.tensor.rank() < std::ssize(operand.labels)) operand.labels = labels_among(operand.labels, kept);
  }

  LabelSet needed_without(size_t first, size_t second) const {
    LabelSet needed = set_of_labels(output_);
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (i != first && i != second) needed |= set_of_labels(operands_[i].labels);
    }
    return needed;
  }

  // Greedily, the pair whose product frees the most elements. Pairs with nothing in common come last.
  std::pair<size_t, size_t> cheapest_pair() const {
    std::pair<size_t, size_t> best{0, 1};
    if (operands_.size() == 2) return best;
    double least_growth = std::numeric_limits<double>::infinity();
    for (size_t second = 1; second < operands_.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        const Labelled& a = operands_[first];
        const Labelled& b = operands_[second];
        const LabelSet in_a = set_of_labels(a.labels);
        if ((in_a & set_of_labels(b.labels)).none()) continue;
        const LabelSet needed = needed_without(first, second);
        double growth = 1;
        for (const int64_t label : a.labels) growth *= needed[label] ? static_cast<double>(sizes_[label]) : 1;
        for (const int64_t label : b.labels) {
          growth *= needed[label] && !in_a[label] ? static_cast<double>(sizes_[label]) : 1;
        }
        growth -= static_cast<double>(a.tensor.numel()) + static_cast<double>(b.tensor.numel());
        if (growth < least_growth) best = {first, second};
        least_growth = std::min(least_growth, growth);
      }
    }
    return best;
  }

  Shape sizes_of(IntList labels) const {
    Shape shape;
    for (const int64_t label : labels) shape.push_back(sizes_[label]);
    return shape;
  }

  // The operand's chosen labels: those in the output in its order, and then the rest.
  Shape ordered(const Labelled& operand, const LabelSet& chosen) const {
    Shape labels = labels_among(output_, chosen);
    labels.append(labels_among(operand.labels, chosen & ~set_of_labels(output_)));
    return labels;
  }

  // With a dimension for each of the labels, of size one for those that it lacks.
  Tensor aligned(const Labelled& operand, IntList labels) const {
    const LabelSet present = set_of_labels(operand.labels);
    Shape shape;
    for (const int64_t label : labels) shape.push_back(present[label] ? sizes_[label] : 1);
    return with_shape(in_label_order(operand, labels), shape);
  }

  // The batch dimensions stay apart, since matmul takes any strides there.
  Tensor as_matrix_batch(const Labelled& operand, IntList batch, IntList rows, IntList columns) const {
    Shape shape = sizes_of(batch);
    shape.push_back(product(sizes_of(rows)));
    shape.push_back(product(sizes_of(columns)));
    return with_shape(in_label_order(operand, chained_labels({batch, rows, columns})), shape);
  }

  Labelled contract(const Labelled& a, const Labelled& b, const LabelSet& needed) const {
    const LabelSet in_a = set_of_labels(a.labels);
    const LabelSet in_b = set_of_labels(b.labels);
    const LabelSet shared = in_a & in_b;
    const Shape batch = ordered(a, shared & needed);
    const Shape rows = ordered(a, in_a & ~shared & needed);
    const Shape columns = ordered(b, in_b & ~shared & needed);
    // In the larger operand's order, so that it is the smaller that may have to be copied.
    const Shape summed = labels_among((a.tensor.numel() >= b.tensor.numel() ? a : b).labels, shared & ~needed);
    if (summed.empty()) {
      Shape labels = labels_among(output_, in_a | in_b);
      labels.append(labels_among(chained_labels({batch, rows, columns}), ~set_of_labels(output_)));
      return {aligned(summed_except(a, needed, std::nullopt), labels) *
                  aligned(summed_except(b, needed, std::nullopt), labels),
              labels};
    }
    const DType dtype = same_dtype(op_, a.tensor, b.tensor);
    const Tensor products = matmul(as_matrix_batch(summed_except(a, needed | shared, dtype), batch, rows, summed),
                                   as_matrix_batch(summed_except(b, needed | shared, dtype), batch, summed, columns));
    const Shape labels = chained_labels({batch, rows, columns});
    return {with_shape(products, sizes_of(labels)), labels};
  }

  const char* op_;
  LabelSizes sizes_;
  SmallVector<Labelled, 3> operands_;
  IntList output_;
};

}  // namespace

Tensor einsum_composite(std::string_view equation, TensorList operands) {
  const Subscripts subscripts = parse_subscripts(equation, operands);
  Contraction contraction("einsum");
  for (size_t i = 0; i < operands.size(); ++i) contraction.include(operands[i], subscripts.operands[i]);
  return contraction.evaluate(subscripts.output);
}

Tensor einsum_of_one_composite(const Tensor& input, std::string_view equation) {
  const Tensor result = einsum_composite(equation, {input});
  return result.is(input) ? alias(input) : result;
}

Tensor tensordot_composite(const Tensor& input, const Tensor& other, IntList input_dims, IntList other_dims) {
  require(input_dims.size() == other_dims.size(), "tensordot: both dimension lists must have one length, got {} and {}",
          input_dims, other_dims);
  const DType dtype = same_dtype("tensordot", input, other);
  // A dimension's label is its position among those of both tensors, or its partner's.
  Shape labels;
  for (int64_t label = 0; label < input.rank() + other.rank(); ++label) labels.push_back(label);
  LabelSet paired;
  Shape output = labels;
  for (size_t i = 0; i < input_dims.size(); ++i) {
    const int64_t first = wrap_existing_dim("tensordot", input_dims[i], input);
    const int64_t second = wrap_existing_dim("tensordot", other_dims[i], other);
    require(!paired[first] && !paired[input.rank() + second], "tensordot: a dimension appears twice in {} or {}",
            input_dims, other_dims);
    require(input.size(first) == other.size(second) || input.size(first) == 1 || other.size(second) == 1,
            "tensordot: the dimensions {} of {} do not match the dimensions {} of {}", input_dims, input.shape(),
            other_dims, other.shape());
    paired[first] = paired[input.rank() + second] = true;
    labels[input.rank() + second] = first;
  }
  output = labels_among(output, ~paired);
  Contraction contraction("tensordot");
  contraction.include(input, IntList(labels).first(input.rank()));
  contraction.include(other, IntList(labels).last(other.rank()));
  return convert(contraction.evaluate(output), dtype);
}

Tensor inner_composite(const Tensor& input, const Tensor& other) {
  if (input.rank() == 0 || other.rank() == 0) return input * other;
  require(input.shape().back() == other.shape().back(), "inner: the last sizes must match, got {} and {}",
          input.shape(), other.shape());
  return other.rank() == 1 ? matmul(input, other) : tensordot(input, other, {-1}, {-1});
}

}  // namespace eagerly::ops
