// _add_rows and _argmax_rows. The entries are grouped by their target, so one thread makes each row of the result, from
// its entries in their given order.
#include "simd/row_sums.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "bad_index.h"
#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

// Elements are converted this many at a time.
constexpr int64_t kChunk = 1024;

// The first position that is not below `size`, or null.
const int64_t* find_outside(const int64_t* positions, int64_t count, int64_t size) {
  const int64_t* found = std::find_if(positions, positions + count, [size](int64_t at) {
    return static_cast<uint64_t>(at) >= static_cast<uint64_t>(size);
  });
  return found != positions + count ? found : nullptr;
}

// Returns false unless the targets are in order and in range.
bool find_starts(const int64_t* targets, int64_t count, int64_t rows, int64_t* starts) {
  int64_t entry = 0;
  for (int64_t row = 0; row < rows; ++row) {
    starts[row] = entry;
    while (entry < count && targets[entry] == row) ++entry;
  }
  starts[rows] = entry;
  return entry == count;
}

template <class T>
class Entries {
 public:
  // `values` are the table, the sources and the targets. `given_factors` may be null.
  eg_status read(eg_context* context, const eg_value* values, const T* given_factors, int64_t result_rows) {
    const eg_tensor& tensor = *values[0].as.tensor;
    rows_ = result_rows;
    width = tensor.sizes[1];
    dtype = tensor.dtype;
    count = values[values[1].tag == EG_VALUE_TENSOR ? 1 : 2].as.tensor->numel;
    const bool has_dense_rows = tensor.strides[1] == 1 || width == 1;
    table = has_dense_rows ? bytes_of(tensor) : static_cast<char*>(dense_copy(context, tensor, dtype));
    stride = has_dense_rows ? tensor.strides[0] : width;
    sources = positions(context, values[1]);
    const int64_t* targets = positions(context, values[2]);
    starts = static_cast<int64_t*>(scratch_elements(context, rows_ + 2, EG_INT64));
    if ((table == nullptr && tensor.numel != 0) || sources == nullptr || targets == nullptr || starts == nullptr) {
      return out_of_memory(context);
    }
    factors = given_factors;
    if (const int64_t* bad = find_outside(sources, count, tensor.sizes[0]))
      return fail_on_index(context, *bad, 0, tensor.sizes[0]);
    if (find_starts(targets, count, rows_, starts)) return EG_OK;
    if (const int64_t* bad = find_outside(targets, count, rows_)) return fail_on_index(context, *bad, 0, rows_);
    return sort(context, targets);
  }

  // Calls `run(first_row, last_row)` on ranges with equal shares of rows and entries.
  template <class Run>
  void each_range(const eg_context& context, const Run& run) const {
    const auto row_at = [&](int64_t work) {
      return std::partition_point(starts, starts + rows_,
                                  [&](const int64_t& start) { return start + (&start - starts) < work; }) -
             starts;
    };
    const int64_t work = rows_ + count;
    parallel_for(context, work, work * width, kLightGrain / 2,
                 [&](int64_t first, int64_t last) { run(row_at(first), row_at(last)); });
  }

  // Part of an entry's row, of at most kChunk elements.
  const T* elements(int64_t entry, int64_t column, int64_t length, T* buffer) const {
    const char* from = table + (sources[entry] * stride + column) * eg_dtype_size(dtype);
    if (dtype == dtype_of<T>()) return reinterpret_cast<const T*>(from);
    convert_run(buffer, dtype_of<T>(), from, dtype, length);
    return buffer;
  }

  const char* table;
  eg_dtype dtype;
  int64_t stride;
  int64_t width;
  int64_t count;
  const int64_t* sources;
  const T* factors;
  int64_t* starts;  // row r has the entries from starts[r] up to starts[r + 1]

 private:
  const int64_t* positions(eg_context* context, const eg_value& value) const {
    if (value.tag == EG_VALUE_TENSOR) return dense_input<int64_t>(context, *value.as.tensor);
    auto* all = static_cast<int64_t*>(scratch_elements(context, count, EG_INT64));
    if (all != nullptr) std::iota(all, all + count, int64_t{0});
    return all;
  }

  // A counting sort. Each row's counter sits one place after its start, and ends as the next row's start.
  eg_status sort(eg_context* context, const int64_t* targets) {
    auto* sorted_sources = static_cast<int64_t*>(scratch_elements(context, count, EG_INT64));
    auto* sorted_factors = static_cast<T*>(scratch_elements(context, factors != nullptr ? count : 0, dtype_of<T>()));
    if (sorted_sources == nullptr || sorted_factors == nullptr) return out_of_memory(context);
    std::fill_n(starts, rows_ + 2, 0);
    for (int64_t i = 0; i < count; ++i) ++starts[targets[i] + 2];
    std::partial_sum(starts, starts + rows_ + 2, starts);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t place = starts[targets[i] + 1]++;
      sorted_sources[place] = sources[i];
      if (factors != nullptr) sorted_factors[place] = factors[i];
    }
    sources = sorted_sources;
    if (factors != nullptr) factors = sorted_factors;
    return EG_OK;
  }

  int64_t rows_;
};

template <class T>
void sum_converted_rows(const Entries<T>& entries, int64_t row, char* result) {
  alignas(64) std::array<T, kChunk> buffer;
  alignas(64) std::array<T, kChunk> totals;
  for (int64_t column = 0; column < entries.width; column += kChunk) {
    const int64_t length = std::min(kChunk, entries.width - column);
    std::fill_n(totals.begin(), length, T{0});
    for (int64_t entry = entries.starts[row]; entry < entries.starts[row + 1]; ++entry) {
      const T* terms = entries.elements(entry, column, length, buffer.data());
      const T factor = entries.factors != nullptr ? entries.factors[entry] : 1;
      for (int64_t i = 0; i < length; ++i) totals[i] += terms[i] * factor;
    }
    convert_run(result + column * eg_dtype_size(entries.dtype), entries.dtype, totals.data(), dtype_of<T>(), length);
  }
}

template <class T>
eg_status add_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const auto loop = *static_cast<void (*const*)(const RowSum<T>&)>(context->kernel_data);
  const eg_tensor& result = *values[5].as.tensor;
  const bool has_factors = values[3].tag == EG_VALUE_TENSOR;
  const T* factors = has_factors ? dense_input<T>(context, *values[3].as.tensor) : nullptr;
  if (has_factors && factors == nullptr) return out_of_memory(context);
  Entries<T> entries{};
  if (const eg_status status = entries.read(context, values, factors, result.sizes[0]); status != EG_OK) return status;

  const int64_t row_bytes = entries.width * eg_dtype_size(result.dtype);
  entries.each_range(*context, [&](int64_t row, int64_t last) {
    while (row < last) {
      char* target = bytes_of(result) + row * row_bytes;
      const int64_t start = entries.starts[row];
      int64_t next = row + 1;
      if (entries.starts[next] == start) {
        while (next < last && entries.starts[next + 1] == start) ++next;
        std::memset(target, 0, (next - row) * row_bytes);
      } else if (result.dtype == dtype_of<T>()) {
        loop({reinterpret_cast<const T*>(entries.table), entries.stride, entries.width, entries.sources + start,
              has_factors ? entries.factors + start : nullptr, entries.starts[next] - start, entries.count - start,
              reinterpret_cast<T*>(target)});
      } else {
        sum_converted_rows(entries, row, target);
      }
      row = next;
    }
  });
  return EG_OK;
}

// The winners are kept as their places in the row's entries, in lanes as wide as the values.
template <class T>
void find_largest(const Entries<T>& entries, int64_t row, int64_t column, int64_t length, int64_t* result) {
  using Place = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  alignas(64) std::array<T, kChunk> buffer;
  alignas(64) std::array<T, kChunk> largest;
  alignas(64) std::array<Place, kChunk> places;
  const int64_t start = entries.starts[row];
  std::copy_n(entries.elements(start, column, length, buffer.data()), length, largest.begin());
  std::fill_n(places.begin(), length, 0);
  for (Place place = 1; place < entries.starts[row + 1] - start; ++place) {
    const T* candidates = entries.elements(start + place, column, length, buffer.data());
    for (int64_t i = 0; i < length; ++i) {
      const bool is_settled = std::isnan(largest[i]);
      const bool is_no_larger = candidates[i] <= largest[i];
      const bool wins = !(is_settled | is_no_larger);  // without a branch, so that the loop is vectorised
      places[i] = wins ? place : places[i];
      largest[i] = wins ? candidates[i] : largest[i];
    }
  }
  for (int64_t i = 0; i < length; ++i) result[i] = entries.sources[start + places[i]];
}

template <class T>
eg_status argmax_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& result = *values[4].as.tensor;
  if (values[1].as.tensor->numel > INT32_MAX) return EG_DECLINED;
  Entries<T> entries{};
  if (const eg_status status = entries.read(context, values, nullptr, result.sizes[0]); status != EG_OK) return status;
  entries.each_range(*context, [&](int64_t row, int64_t last) {
    for (; row < last; ++row) {
      int64_t* winners = elements_of<int64_t>(result) + row * entries.width;
      if (entries.starts[row] == entries.starts[row + 1]) {
        std::fill_n(winners, entries.width, -1);
        continue;
      }
      for (int64_t column = 0; column < entries.width; column += kChunk) {
        find_largest(entries, row, column, std::min(kChunk, entries.width - column), winners + column);
      }
    }
  });
  return EG_OK;
}

// Bad offsets are left to the composite, which says what is wrong with them.
eg_status bags_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const int64_t bags = values[0].as.tensor->numel;
  const int64_t count = values[1].as.integer;
  const int64_t* offsets = dense_input<int64_t>(context, *values[0].as.tensor);
  if (offsets == nullptr) return out_of_memory(context);
  if (offsets[0] != 0 || offsets[bags - 1] > count || !std::is_sorted(offsets, offsets + bags)) return EG_DECLINED;
  auto* result = elements_of<int64_t>(*values[2].as.tensor);
  for (int64_t bag = 0; bag < bags; ++bag) {
    std::fill(result + offsets[bag], result + (bag + 1 < bags ? offsets[bag + 1] : count), bag);
  }
  return EG_OK;
}

template <class T>
void register_type(Registrar& registrar, const void* loop, uint32_t dtypes) {
  registrar.add("_add_rows", "(Tensor, Tensor?, Tensor?, Tensor?, int[]) -> Tensor", dtypes, add_kernel<T>, loop);
  registrar.add("_argmax_rows", "(Tensor, Tensor, Tensor, int) -> Tensor", dtypes, argmax_kernel<T>);
}

}  // namespace

void register_row_sums(Registrar& registrar) {
  const RowSumLoops& loops = row_sum_loops_for(registrar.target());
  register_type<float>(registrar, &loops.floats, kFloatDtypes);
  register_type<double>(registrar, &loops.doubles, kDoubleDtypes);
  registrar.add("_bags_of_entries", "(Tensor, int) -> Tensor", EG_DTYPES_INT, bags_kernel);
}

}  // namespace eagerly::cpu
