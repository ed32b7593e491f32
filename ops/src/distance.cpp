#include "eagerly/ops/families/distance.h"

#include <algorithm>

#include "eagerly/ops/families/matmul.h"
#include "eagerly/ops/families/norm.h"
#include "eagerly/ops/families/rectifier.h"
#include "losses.h"

namespace eagerly::ops {
namespace {

// The differences between rows are made this many elements at a time, so that they stay in the cache.
constexpr int64_t kBlockElements = int64_t{1} << 18;
constexpr int64_t kMostRowsWithoutProduct = 25;

// An empty vector has the length 0 in every norm.
Tensor lengths_of_rows(const Tensor& rows, double p) {
  return rows.shape().back() == 0 ? sum(rows, {-1}) : vector_norm(rows, p, {-1});
}

Tensor distances_by_differences(const Tensor& x1, const Tensor& x2, double p) {
  const Tensor others = unsqueeze(x2, -3);
  const int64_t block_rows = std::max<int64_t>(kBlockElements / std::max<int64_t>(x2.numel(), 1), 1);
  if (x1.size(x1.rank() - 2) <= block_rows) return lengths_of_rows(unsqueeze(x1, -2) - others, p);
  std::vector<Tensor> blocks = split(x1, block_rows, -2);
  for (Tensor& block : blocks) block = lengths_of_rows(unsqueeze(block, -2) - others, p);
  return cat(blocks, -2);
}

// |a - b|^2 is the product of (-2a, |a|^2, 1) and (b, 1, |b|^2).
Tensor distances_by_product(const Tensor& x1, const Tensor& x2) {
  const Tensor squares1 = sum(square(x1), {-1}, /*keepdim=*/true);
  const Tensor squares2 = sum(square(x2), {-1}, /*keepdim=*/true);
  const Tensor left = cat({x1 * -2, squares1, ones_like(squares1)}, -1);
  const Tensor right = cat({x2, ones_like(squares2), squares2}, -1);
  return _root_of_positive(matmul(left, transpose(right, -1, -2)));
}

// `input` with the dimensions of `shape`, and its size along `dim`.
Tensor stretched_along(const Tensor& input, IntList shape, int64_t dim) {
  if (same_shape(input.shape(), shape)) return input;
  if (std::ranges::count(shape, 0) > 0) return expand(input, shape);  // whose other sizes may be vast
  Shape sizes(shape.size(), 1);
  std::ranges::copy(input.shape(), sizes.end() - input.rank());
  sizes[dim] = shape[dim];
  return expand(input, sizes);
}

}  // namespace

Tensor pairwise_distance_composite(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  return vector_norm(as_floating(x1) - x2 + eps, p, {-1}, keepdim);
}

Tensor cosine_similarity_composite(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  require(eps >= 0, "cosine_similarity: eps must be at least 0, got {}", eps);
  const Tensor products = x1 * x2;
  const int64_t along = wrap_dim("cosine_similarity", dim, products.rank());
  const auto length_of = [&](const Tensor& x) {
    return raised_to(vector_norm(stretched_along(convert(x, products.dtype()), products.shape(), along), 2, {along}),
                     eps);
  };
  return sum(products, {along}) / length_of(x1) / length_of(x2);
}

Tensor cdist_composite(const Tensor& x1, const Tensor& x2, double p, std::string_view compute_mode) {
  const bool is_automatic = compute_mode == "use_mm_for_euclid_dist_if_necessary";
  if (!is_automatic && compute_mode != "use_mm_for_euclid_dist" && compute_mode != "donot_use_mm_for_euclid_dist") {
    fail(ErrorKind::kValue, "cdist: '{}' is not a valid value for compute_mode", compute_mode);
  }
  require(x1.rank() >= 2 && x2.rank() >= 2 && x1.shape().back() == x2.shape().back(),
          "cdist: expected matrices with the same number of columns, got {} and {}", x1.shape(), x2.shape());
  require(p >= 0, "cdist: p must be at least 0, got {}", p);
  same_dtype("cdist", x1, x2);
  const int64_t rows = std::max(x1.size(x1.rank() - 2), x2.size(x2.rank() - 2));
  const bool multiplies = is_automatic ? rows > kMostRowsWithoutProduct : compute_mode == "use_mm_for_euclid_dist";
  return p == 2 && multiplies ? distances_by_product(x1, x2) : distances_by_differences(x1, x2, p);
}

Tensor pdist_composite(const Tensor& input, double p) {
  require_rank("pdist", input, 2);
  require(p >= 0, "pdist: p must be at least 0, got {}", p);
  if (input.size(0) == 0) return lengths_of_rows(input, p);
  std::vector<Tensor> rows = unbind(input);
  for (int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = lengths_of_rows(slice(input, 0, i + 1) - rows[i], p);
  return cat(rows);
}

}  // namespace eagerly::ops
