// _argsort, _top_indices and _search.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "parallel.h"
#include "registrar.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

// From this length on, sorting by digits beats sorting by comparisons.
constexpr int64_t kRadixLength = 128;
// A heap pays while it is this many times shorter than the slice.
constexpr int64_t kHeapAdvantage = 16;

struct Item {
  bool operator<(const Item& other) const { return key != other.key ? key < other.key : place < other.place; }

  uint64_t key;
  int64_t place;
};

// An unsigned number in the value's order. The zeros are equal, and so are all NaNs, which come last.
template <class T>
uint64_t key_of(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(value) ^ kSign;
  } else {
    const auto bits = std::bit_cast<Bits>(value + T{0});
    return __builtin_isnan(value) ? ~Bits{0} : (bits & kSign) != 0 ? static_cast<Bits>(~bits) : bits | kSign;
  }
}

// Returns whichever of the two buffers ends up sorted.
Item* sort_by_digits(Item* items, Item* spare, int64_t length) {
  uint64_t varying = 0;
  for (int64_t i = 0; i < length; ++i) varying |= items[i].key ^ items[0].key;
  for (int shift = 0; shift < 64; shift += 8) {
    if ((varying >> shift & 0xFF) == 0) continue;
    std::array<int64_t, 256> starts{};
    for (int64_t i = 0; i < length; ++i) ++starts[items[i].key >> shift & 0xFF];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), int64_t{0});
    for (int64_t i = 0; i < length; ++i) spare[starts[items[i].key >> shift & 0xFF]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

// Orders the first `wanted` items of a slice, in `buffer`, which has room for twice its length.
template <class T>
const Item* first_in_order(const T* slice, const Slices& slices, int64_t wanted, uint64_t inversion, Item* buffer) {
  const auto item_at = [&](int64_t place) { return Item{key_of(slice[place * slices.inner]) ^ inversion, place}; };
  const bool keeps_heap = wanted * kHeapAdvantage <= slices.length;
  const int64_t count = keeps_heap ? wanted : slices.length;
  for (int64_t place = 0; place < count; ++place) buffer[place] = item_at(place);
  if (keeps_heap) {
    std::make_heap(buffer, buffer + count);
    for (int64_t place = count; place < slices.length; ++place) {
      const Item item = item_at(place);
      if (item.key >= buffer[0].key) continue;
      std::pop_heap(buffer, buffer + count);
      buffer[count - 1] = item;
      std::push_heap(buffer, buffer + count);
    }
  } else if (count >= kRadixLength) {
    return sort_by_digits(buffer, buffer + count, count);
  }
  std::sort(buffer, buffer + count);
  return buffer;
}

// The last argument says whether the order descends, and the result's size says how much of it is wanted.
template <class T>
eg_status order_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& input = *values[0].as.tensor;
  const eg_tensor& result = *values[count - 1].as.tensor;
  const Slices slices = slices_along(input, values[1].as.integer);
  const int64_t wanted = slices_along(result, values[1].as.integer).length;
  const uint64_t inversion = values[count - 2].as.integer != 0 ? ~uint64_t{0} : 0;
  const int64_t tasks = slices.outer * slices.inner;
  const int64_t workers = input.numel < kHeavyGrain ? 1 : std::min<int64_t>(tasks, context->host->thread_count());
  const int64_t room = wanted * kHeapAdvantage <= slices.length ? wanted : 2 * slices.length;
  const T* in = dense_input<T>(context, input);
  auto* buffers = in == nullptr ? nullptr : static_cast<Item*>(scratch_elements(context, 2 * room * workers, EG_INT64));
  if (buffers == nullptr) return out_of_memory(context);

  auto* out = elements_of<int64_t>(result);
  parallel_for(*context, workers, workers, 1, [&](int64_t worker, int64_t end) {
    for (int64_t task = tasks * worker / workers; task < tasks * end / workers; ++task) {
      const int64_t block = task / slices.inner;
      const int64_t column = task % slices.inner;
      const T* slice = in + block * slices.length * slices.inner + column;
      const Item* items = first_in_order(slice, slices, wanted, inversion, buffers + worker * room);
      for (int64_t i = 0; i < wanted; ++i) out[(block * wanted + i) * slices.inner + column] = items[i].place;
    }
  });
  return EG_OK;
}

template <class T>
eg_status search_kernel(eg_context* context, const eg_value* values, int32_t /*count*/) {
  const eg_tensor& result = *values[3].as.tensor;
  const T* rows = dense_input<T>(context, *values[0].as.tensor);
  const T* sought = dense_input<T>(context, *values[1].as.tensor);
  if (rows == nullptr || sought == nullptr) return out_of_memory(context);
  const int64_t length = values[0].as.tensor->sizes[1];
  const bool passes_equals = values[2].as.integer != 0;
  auto* out = elements_of<int64_t>(result);
  parallel_for(*context, result.numel, result.numel, kHeavyGrain / 8, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) {
      const T* row = rows + i / result.sizes[1] * length;
      const auto precedes = [&](T element) { return !(passes_equals ? element > sought[i] : element >= sought[i]); };
      out[i] = std::partition_point(row, row + length, precedes) - row;
    }
  });
  return EG_OK;
}

template <class T>
void register_type(Registrar& registrar, uint32_t dtypes) {
  registrar.add("_argsort", "(Tensor, Dim, bool) -> Tensor", dtypes, order_kernel<T>);
  registrar.add("_top_indices", "(Tensor, Dim, int, bool) -> Tensor", dtypes, order_kernel<T>);
  registrar.add("_search", "(Tensor, Tensor, bool) -> Tensor", dtypes, search_kernel<T>);
}

}  // namespace

void register_sorts(Registrar& registrar) {
  register_type<float>(registrar, kFloatDtypes);
  register_type<double>(registrar, kDoubleDtypes);
  register_type<int64_t>(registrar, kIntegerDtypes);
}

}  // namespace eagerly::cpu
