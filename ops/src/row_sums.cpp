// _add_rows and _argmax_rows, which carry rows of a table to rows of their result.
#include "eagerly/ops/families/embedding.h"
#include "eagerly/ops/families/indexing.h"
#include "eagerly/ops/families/scatter.h"
#include "index_checks.h"

namespace eagerly::ops {
namespace {

// An absent vector stands for each of `rows` rows.
int64_t entry_count(const char* op, const Tensor& positions, int64_t rows) {
  if (!positions.defined()) return rows;
  require(positions.rank() == 1 && positions.dtype() == DType::kInt64,
          "{}: expected a vector of int64 positions, got {} of shape {}", op, positions.dtype(), positions.shape());
  return positions.numel();
}

int64_t checked_entry_count(const char* op, const Tensor& table, const Tensor& sources, const Tensor& targets,
                            int64_t rows) {
  require_rank(op, table, 2);
  const int64_t count = entry_count(op, sources, table.size(0));
  require(entry_count(op, targets, rows) == count, "{}: there must be a target for each of the {} sources", op, count);
  return count;
}

}  // namespace

Tensor picked_rows_composite(const Tensor& table, const Tensor& rows) {
  return rows.defined() ? _take(table, 0, rows, /*wraps=*/false) : table;
}

TensorSpec add_rows_shape(const Tensor& table, const Tensor& sources, const Tensor& targets, const Tensor& factors,
                          IntList size) {
  require(size.size() == 2 && table.rank() == 2 && size[1] == table.size(1),
          "_add_rows: rows of the table {} do not fit the size {}", table.shape(), size);
  require(sources.defined() || targets.defined(), "_add_rows: give sources, targets or both");
  const int64_t count = checked_entry_count("_add_rows", table, sources, targets, size[0]);
  if (factors.defined()) {
    const bool has_dtype =
        factors.dtype() == table.dtype() || (is_half(table.dtype()) && factors.dtype() == DType::kFloat32);
    require(same_shape(factors.shape(), {count}) && has_dtype, "_add_rows: expected {} factors of {}, got {} of {}",
            count, table.dtype(), factors.shape(), factors.dtype());
  }
  return {Shape(size), table.dtype()};
}

Tensor add_rows_composite(const Tensor& table, const Tensor& sources, const Tensor& targets, const Tensor& factors,
                          IntList size) {
  Tensor rows = _picked_rows(table, sources);
  if (factors.defined()) rows = rows * unsqueeze(factors, 1);
  if (!targets.defined()) return rows;
  return scatter_add(new_zeros(table, size), 0, spread_along(targets, size, 0), rows);
}

TensorSpec argmax_rows_shape(const Tensor& table, const Tensor& sources, const Tensor& targets, int64_t rows) {
  checked_entry_count("_argmax_rows", table, sources, targets, rows);
  return {{rows, table.size(1)}, DType::kInt64};
}

Tensor argmax_rows_composite(const Tensor& table, const Tensor& sources, const Tensor& targets, int64_t rows) {
  const int64_t count = sources.numel();
  const Shape size{rows, table.size(1)};
  const Tensor candidates = _picked_rows(table, sources);
  const Tensor places = spread_along(targets, size, 0);
  const Tensor largest = scatter_reduce(new_zeros(table, size), 0, places, candidates, "amax", /*include_self=*/false);
  const Tensor wins = bitwise_or(eq(candidates, gather(largest, 0, places)), isnan(candidates));
  const Tensor entries = where(wins, unsqueeze(arange(count, std::nullopt, table.device()), 1), count);
  const Tensor first = scatter_reduce(new_full(sources, size, count), 0, places, entries, "amin");
  return _take(cat({sources, new_full(sources, {1}, -1)}), 0, first);
}

}  // namespace eagerly::ops
