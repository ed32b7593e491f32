// What the generated, typed functions are made of.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "eagerly/autograd/call.h"

namespace eagerly::ops {

std::span<Op* const> builtin_ops();

namespace detail {

template <typename Result>
[[gnu::always_inline]] inline Result call(const Op& op, std::initializer_list<Value> arguments) {
  Results out;
  op.call(arguments.begin(), out);
  if constexpr (std::is_same_v<Result, Tensor>) {
    return std::move(out[0]);
  } else {
    Result result;
    if constexpr (std::is_same_v<Result, std::vector<Tensor>>) result.resize(out.size());
    for (size_t i = 0; i < result.size(); ++i) result[i] = std::move(out[i]);
    return result;
  }
}

inline Tensor call_inplace(const Op& op, std::initializer_list<Value> arguments) {
  autograd::call_inplace(op, arguments.begin());
  return arguments.begin()->tensor();
}

inline void call_out(const Op& op, std::initializer_list<Value> arguments, TensorList outputs) {
  autograd::call_out(op, arguments.begin(), outputs);
}

// Appends what a shape rule, composite or gradient returned: one item, or several.
template <typename Item, size_t kInline, typename Given>
[[gnu::always_inline]] inline void deliver(SmallVector<Item, kInline>& out, Given&& given) {
  if constexpr (std::is_same_v<std::remove_cvref_t<Given>, Item>) {
    out.emplace_back(std::forward<Given>(given));
  } else {
    out.append(given);
  }
}

// The same for what `rule` will return. A single item is built where it will stay.
template <typename Rule>
[[gnu::always_inline]] inline void deliver_specs(TensorSpecs& out, const Rule& rule) {
  if constexpr (std::is_same_v<decltype(rule()), TensorSpec>) {
    out.emplace_result_of(rule);
  } else {
    out.append(rule());
  }
}

}  // namespace detail
}  // namespace eagerly::ops
