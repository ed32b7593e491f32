// Products of many matrices, bracketed so as to take the fewest multiplications.
#include <vector>

#include "checks.h"
#include "eagerly/ops/families/contraction.h"
#include "eagerly/ops/families/matmul.h"

namespace eagerly::ops {
namespace {

// For each run of matrices, at `first * count + last`, the last member of its left part.
std::vector<size_t> cheapest_splits(const std::vector<double>& sides) {
  const size_t count = sides.size() - 1;
  std::vector<size_t> splits(count * count);
  std::vector<double> costs(count * count);
  for (size_t last = 1; last < count; ++last) {
    for (size_t first = last; first-- > 0;) {
      for (size_t split = last; split-- > first;) {
        const double cost = costs[first * count + split] + costs[(split + 1) * count + last] +
                            sides[first] * sides[split + 1] * sides[last + 1];
        if (split + 1 < last && cost >= costs[first * count + last]) continue;
        costs[first * count + last] = cost;
        splits[first * count + last] = split;
      }
    }
  }
  return splits;
}

// 16-bit floats are rounded once, by the caller.
Tensor product_of_run(TensorList matrices, const std::vector<size_t>& splits, size_t first, size_t last) {
  if (first == last) return widened(matrices[first]);
  const size_t split = splits[first * matrices.size() + last];
  return matmul(product_of_run(matrices, splits, first, split), product_of_run(matrices, splits, split + 1, last));
}

}  // namespace

Tensor multi_dot_composite(TensorList tensors) {
  require(tensors.size() >= 2, "multi_dot: expected at least 2 tensors, got {}", tensors.size());
  std::vector<double> sides;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& factor = tensors[i];
    const bool is_end = i == 0 || i + 1 == tensors.size();
    require(factor.rank() == 2 || (factor.rank() == 1 && is_end),
            "multi_dot: tensor {} must be 2-D, or 1-D if it is first or last; got the shape {}", i, factor.shape());
    same_dtype("multi_dot", tensors[0], factor);
    if (i > 0) {
      require(tensors[i - 1].shape().back() == factor.size(0),
              "multi_dot: tensors {} and {} cannot be multiplied: {} @ {}", i - 1, i, tensors[i - 1].shape(),
              factor.shape());
    }
    sides.push_back(i == 0 && factor.rank() == 1 ? 1 : static_cast<double>(factor.size(0)));
  }
  sides.push_back(tensors.back().rank() == 1 ? 1 : static_cast<double>(tensors.back().size(1)));
  return convert(product_of_run(tensors, cheapest_splits(sides), 0, tensors.size() - 1), tensors[0].dtype());
}

Tensor chain_matmul_composite(TensorList matrices) {
  require(!matrices.empty(), "chain_matmul: expected one or more matrices");
  for (const Tensor& matrix : matrices) require_rank("chain_matmul", matrix, 2);
  if (matrices[0].dtype() == DType::kBool) fail_on_dtype(schema::chain_matmul, DType::kBool);
  return matrices.size() == 1 ? clone(matrices[0]) : multi_dot(matrices);
}

}  // namespace eagerly::ops
