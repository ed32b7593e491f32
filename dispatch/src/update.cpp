#include "eagerly/dispatch/update.h"

#include <algorithm>
#include <array>
#include <map>

#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/execute.h"
#include "eagerly/dispatch/inspection.h"
#include "eagerly/dispatch/launch.h"
#include "eagerly/dispatch/overlap.h"

namespace eagerly {
namespace {

using Positions = SmallVector<size_t, 16>;

// A composite makes temporaries, which should fit the cache if its ops loop over the tensors, and the device otherwise.
constexpr int64_t kLoopedElements = 1 << 15;
constexpr int64_t kBatchedElements = 1 << 26;

Tensor flat_alias(const Tensor& dense) {
  Tensor flat = begin_alias(dense, 1);
  flat.impl()->mutable_sizes()[0] = dense.numel();
  flat.impl()->mutable_strides()[0] = 1;
  flat.impl()->finish_geometry();
  return flat;
}

class Update {
 public:
  Update(const Op& op, const Value* arguments) : op_(op), arguments_(arguments, op.params.size()) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (!arguments[i].held_tensors().empty()) lists_.push_back(i);
    }
  }

  void run() const {
    TensorSpecs none;
    op_.shape(arguments_.data(), none);
    const bool is_uniform = check();
    Positions all;
    for (size_t position = 0; position < leaders().size(); ++position) all.push_back(position);
    if (all.empty()) return;
    if (overlaps()) {
      for (const size_t position : all) decompose({&position, 1});
    } else if (is_uniform) {
      if (!launch_on(all, arguments_)) decompose_in_batches(all);
    } else {
      run_in_groups(all);
    }
  }

 private:
  TensorList leaders() const { return arguments_[0].tensors(); }
  const Tensor& at(size_t list, size_t position) const { return arguments_[list].tensors()[position]; }

  // Returns whether the arguments suit one kernel as they are.
  bool check() const {
    bool is_uniform = true;
    for (const size_t list : lists_) {
      const char* name = op_.params[list].name;
      require(arguments_[list].tensors().size() == leaders().size(), "{}: '{}' has {} tensors, but '{}' has {}",
              op_.name, name, arguments_[list].tensors().size(), op_.params[0].name, leaders().size());
      for (size_t position = 0; position < leaders().size(); ++position) {
        const Tensor& leader = leaders()[position];
        const Tensor& tensor = at(list, position);
        if (!is_in(tensor.dtype(), op_.dtypes)) fail_on_dtype(op_, tensor.dtype());
        if (tensor.device() != leader.device()) fail_on_mixed_devices(op_, leader.device(), tensor.device());
        require(tensor.dtype() == leader.dtype() && same_shape(tensor.shape(), leader.shape()),
                "{}: {}[{}] must be a {} tensor of the shape {}, got a {} tensor of {}", op_.name, name, position,
                leader.dtype(), leader.shape(), tensor.dtype(), tensor.shape());
        if (op_.writes_value(list)) require_writable(op_.name, tensor);
        is_uniform = is_uniform && tensor.is_contiguous() && tensor.numel() > 0 &&
                     tensor.dtype() == leaders()[0].dtype() && tensor.device() == leaders()[0].device();
      }
    }
    return is_uniform;
  }

  bool overlaps() const {
    // A tensor that alone has its storage can only overlap by appearing twice.
    SmallVector<const Storage*, 64> storages;
    bool is_borrowed = false;
    for (const size_t list : lists_) {
      for (const Tensor& tensor : arguments_[list].tensors()) {
        storages.push_back(&tensor.storage());
        is_borrowed = is_borrowed || tensor.storage().is_borrowed();
      }
    }
    std::ranges::sort(storages);
    if (!is_borrowed && std::ranges::adjacent_find(storages) == storages.end()) return false;
    std::vector<MemoryUse> uses;
    for (const size_t list : lists_) {
      for (const Tensor& tensor : arguments_[list].tensors())
        uses.push_back({&tensor, uses.size(), op_.writes_value(list)});
    }
    return users_conflict(uses);
  }

  bool lies_alike(size_t position) const {
    const Tensor& leader = leaders()[position];
    return is_dense(leader) && std::ranges::all_of(lists_, [&](size_t list) {
             const Tensor& tensor = at(list, position);
             return (tensor.is_contiguous() && leader.is_contiguous()) ||
                    same_shape(tensor.strides(), leader.strides());
           });
  }

  // The arguments for some positions, with each tensor passed through `change`.
  struct Selection {
    std::array<std::vector<Tensor>, kMaxParams> lists;
    SmallVector<Value, kMaxParams> values;
  };
  template <typename Change>
  void select(std::span<const size_t> positions, const Change& change, Selection& out) const {
    out.values.append(arguments_);
    for (const size_t list : lists_) {
      for (const size_t position : positions) out.lists[list].push_back(change(at(list, position)));
      out.values[list] = Value(TensorList(out.lists[list]));
    }
  }

  void run_in_groups(std::span<const size_t> all) const {
    std::map<std::tuple<Device, DType, bool>, Positions> groups;
    for (const size_t position : all) {
      const Tensor& leader = leaders()[position];
      if (leader.numel() > 0) groups[{leader.device(), leader.dtype(), lies_alike(position)}].push_back(position);
    }
    // Every alias is made before the first kernel, during which another thread may replace a tensor's data.
    std::vector<Selection> selections(groups.size());
    for (auto flat = selections.begin(); const auto& [key, positions] : groups) {
      if (std::get<bool>(key)) select(positions, flat_alias, *flat);
      ++flat;
    }
    for (auto next = selections.begin(); const auto& [key, positions] : groups) {
      const Selection& flat = *next++;
      if (flat.values.empty() || !launch_on(positions, flat.values)) decompose_in_batches(positions);
    }
  }

  bool launch_on(std::span<const size_t> positions, std::span<const Value> values) const {
    const Tensor& leader = values[lists_[0]].tensors()[0];
    const Backend& backend = backend_of(leader.device());
    const Kernel kernel = backend.kernel(op_.id, leader.dtype());
    if (backend.has_memory() &&
        (kernel.run == nullptr || !launch(op_, kernel, leader.device(), leader.dtype(), values))) {
      return false;
    }
    for (const size_t list : lists_) {
      if (!op_.writes_value(list)) continue;
      for (const size_t position : positions) at(list, position).version().set(at(list, position).version().get() + 1);
    }
    return true;
  }

  void decompose_in_batches(std::span<const size_t> positions) const {
    static const Op& add = op_named("add");
    const Tensor& leader = leaders()[positions[0]];
    const DType computed = is_half(leader.dtype()) ? DType::kFloat32 : leader.dtype();
    const bool batches = backend_of(leader.device()).batch_kernel(add.id, computed).run != nullptr;
    while (!positions.empty()) {
      size_t count = 1;
      for (int64_t elements = leaders()[positions[0]].numel(); count < positions.size(); ++count) {
        elements += leaders()[positions[count]].numel();
        if (elements > (batches ? kBatchedElements : kLoopedElements)) break;
      }
      decompose(positions.first(count));
      positions = positions.subspan(count);
    }
  }

  // 16-bit floats compute in float and round once.
  void decompose(std::span<const size_t> positions) const {
    const Tensor& leader = leaders()[positions[0]];
    const Detour detour(op_, leader.device(), &RouteCounts::decompositions);
    const bool widens = is_half(leader.dtype());
    Selection chosen;
    select(
        positions, [&](const Tensor& tensor) { return widens ? convert(tensor, DType::kFloat32) : tensor; }, chosen);
    Results none;
    op_.composite(chosen.values.data(), none);
    for (const size_t list : lists_) {
      for (size_t i = 0; widens && op_.writes_value(list) && i < positions.size(); ++i) {
        static const Op& copy = op_named("copy_");
        copy({Value(at(list, positions[i])), Value(chosen.lists[list][i])});
      }
    }
  }

  const Op& op_;
  std::span<const Value> arguments_;
  SmallVector<size_t, 8> lists_;  // the parameters whose lists are not empty
};

}  // namespace

void run_update(const Op& op, const Value* arguments) { Update(op, arguments).run(); }

}  // namespace eagerly
