#include "fold.h"

#include <algorithm>
#include <array>
#include <utility>

#include "../cpu/element.h"

namespace eagerly::mpi {
namespace {

constexpr size_t kBlock = 512;

template <typename T>
using Wide = std::conditional_t<cpu::kIs16BitFloat<T>, float, std::conditional_t<std::is_enum_v<T>, uint8_t, T>>;

template <int32_t kReduction, typename T>
T combine(T a, T b) {
  // A NaN on either side wins.
  if constexpr (kReduction == EG_REDUCE_MIN) return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
  if constexpr (kReduction == EG_REDUCE_MAX) return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
  if constexpr (kReduction == EG_REDUCE_PRODUCT) return a * b;
  if constexpr (kReduction == EG_REDUCE_AND) return a & b;
  if constexpr (kReduction == EG_REDUCE_OR) return a | b;
  if constexpr (kReduction == EG_REDUCE_XOR) return a ^ b;
  return a + b;
}

template <typename T, int32_t kReduction>
void fold(std::span<const std::byte* const> sources, std::byte* output, size_t count) {
  using cpu::convert;
  std::array<Wide<T>, kBlock> totals;
  const auto members = static_cast<Wide<T>>(sources.size());
  for (size_t start = 0; start < count; start += kBlock) {
    const size_t length = std::min(kBlock, count - start);
    const auto block_of = [&](size_t source) { return reinterpret_cast<const T*>(sources[source]) + start; };
    const T* first = block_of(0);
    const T* next = block_of(1);
    for (size_t i = 0; i < length; ++i) {
      totals[i] = combine<kReduction>(convert<Wide<T>>(first[i]), convert<Wide<T>>(next[i]));
    }
    for (size_t source = 2; source < sources.size(); ++source) {
      next = block_of(source);
      for (size_t i = 0; i < length; ++i) totals[i] = combine<kReduction>(totals[i], convert<Wide<T>>(next[i]));
    }
    T* results = reinterpret_cast<T*>(output) + start;
    for (size_t i = 0; i < length; ++i) {
      results[i] = convert<T>(kReduction == EG_REDUCE_AVERAGE ? static_cast<Wide<T>>(totals[i] / members) : totals[i]);
    }
  }
}

template <typename T>
Fold fold_of(int32_t reduction) {
  if (reduction == EG_REDUCE_SUM)
    return fold < T, std::is_same_v<T, cpu::Bool> ? int32_t{EG_REDUCE_OR} : EG_REDUCE_SUM > ;
  if (reduction == EG_REDUCE_PRODUCT) return fold<T, EG_REDUCE_PRODUCT>;
  if (reduction == EG_REDUCE_MIN) return fold<T, EG_REDUCE_MIN>;
  if (reduction == EG_REDUCE_MAX) return fold<T, EG_REDUCE_MAX>;
  if constexpr (std::is_floating_point_v<Wide<T>>) {
    if (reduction == EG_REDUCE_AVERAGE) return fold<T, EG_REDUCE_AVERAGE>;
  } else {
    if (reduction == EG_REDUCE_AND) return fold<T, EG_REDUCE_AND>;
    if (reduction == EG_REDUCE_OR) return fold<T, EG_REDUCE_OR>;
    if (reduction == EG_REDUCE_XOR) return fold<T, EG_REDUCE_XOR>;
  }
  return nullptr;
}

template <eg_dtype... kDtypes>
constexpr auto choosers(std::integer_sequence<eg_dtype, kDtypes...> /*dtypes*/) {
  return std::array{fold_of<cpu::Element<kDtypes>>...};
}

}  // namespace

Fold fold_for(eg_dtype dtype, int32_t reduction) {
  return choosers(std::make_integer_sequence<eg_dtype, cpu::kDtypeCount>())[dtype](reduction);
}

}  // namespace eagerly::mpi
