#include "eagerly/dispatch/batch.h"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>

#include "eagerly/dispatch/execute.h"
#include "eagerly/dispatch/overlap.h"
#include "elementwise_launch.h"

namespace eagerly {
namespace {

// Whether the tensors agree in everything and hold floats, so that no further check can fail.
bool is_uniform(const Op& op, std::span<const Value> call) {
  const Tensor& first = call[0].tensor();
  if (op.mask_params != 0 || !is_floating(first.dtype()) || !is_in(first.dtype(), op.dtypes)) return false;
  return std::ranges::all_of(call.subspan(1), [&](const Value& value) {
    const Tensor& other = value.tensor();
    return !value.is_tensor() || (other.dtype() == first.dtype() && other.device() == first.device() &&
                                  same_shape(other.shape(), first.shape()));
  });
}

bool has_batch_kernels(const Op& op, std::span<const Value> calls) {
  uint64_t types = 0;
  for (const Value& value : calls) types |= value.is_tensor() ? uint64_t{1} << value.tensor().device().type : 0;
  for (; types != 0; types &= types - 1) {
    const KernelRow& row = backend_table[std::countr_zero(types)]->active[op.id].batched;
    if (std::ranges::any_of(row, [](const Kernel& kernel) { return kernel.run != nullptr; })) return true;
  }
  return false;
}

bool calls_depend(std::span<const Value> calls, size_t arity) {
  std::vector<MemoryUse> uses;
  for (size_t i = 0; i < calls.size(); ++i) {
    if (calls[i].is_tensor()) uses.push_back({&calls[i].tensor(), i / arity, i % arity == 0});
  }
  return users_conflict(uses);
}

struct Group {
  std::vector<size_t> members;
  std::vector<Value> values;
};

}  // namespace

void check_inplace_batch(const Op& op, std::span<const Value> calls) {
  for (size_t at = 0; at < calls.size(); at += op.params.size()) {
    const Tensor& target = calls[at].tensor();
    require_writable(op.name, target);
    if (is_uniform(op, calls.subspan(at, op.params.size()))) continue;
    const ElementwisePlan plan(op, &calls[at]);
    require_storable(op, plan.shape, plan.result, plan.device, target);
  }
}

std::vector<Tensor> run_batches(const Op& op, std::span<const Value> calls, bool inplace) {
  const size_t arity = op.params.size();
  if (!has_batch_kernels(op, calls) || (inplace && calls_depend(calls, arity))) return {};
  std::vector<Tensor> results(calls.size() / arity);
  std::map<std::pair<Device, DType>, Group> groups;
  StandIns stand_ins;
  for (size_t i = 0; i < results.size(); ++i) {
    const ElementwisePlan plan(op, &calls[i * arity]);
    const Kernel kernel = backend_of(plan.device).batch_kernel(op.id, plan.compute);
    if (kernel.run == nullptr || would_round_a_number(op, plan, kernel) ||
        (inplace && !can_write_directly(op, plan, calls[i * arity].tensor())))
      continue;
    results[i] = inplace ? calls[i * arity].tensor() : allocate_result(op, plan);
    if (results[i].numel() == 0) continue;
    Group& group = groups[{plan.device, plan.compute}];
    group.members.push_back(i);
    group.values.resize(group.values.size() + arity + 1);
    prepare_values(op, plan, kernel.flags, results[i], &*(group.values.end() - arity - 1), stand_ins);
  }
  // Another thread may replace a tensor's data during an earlier group's kernel.
  for (auto& [key, group] : groups | std::views::drop(1)) {
    for (Value& value : group.values) {
      if (value.is_tensor()) value = Value(stand_ins.emplace_back(make_alias(value.tensor())));
    }
  }
  for (const auto& [key, group] : groups) {
    const auto [device, dtype] = key;
    if (launch(op, backend_of(device).batch_kernel(op.id, dtype), device, dtype, group.values)) continue;
    for (const size_t i : group.members) results[i] = Tensor();
  }
  return results;
}

}  // namespace eagerly
