#include "eagerly/dispatch/op.h"

#include <unordered_map>
#include <vector>

#include "registration.h"

namespace eagerly {
namespace {

struct Registry {
  std::vector<const Op*> by_id;
  std::unordered_map<std::string_view, const Op*> by_name;
};

Registry& registry() {
  static auto* const instance = new Registry;  // ops may be called after static destructors have run
  return *instance;
}

void summarize_params(Op& op) {
  for (size_t i = 0; i < op.params.size(); ++i) {
    const Param& param = op.params[i];
    if (param.holds_tensors()) op.tensor_params |= 1U << i;
    if (param.type == ParamType::kMask) op.mask_params |= 1U << i;
    if (param.type == ParamType::kDim || param.type == ParamType::kDims) op.dim_params |= 1U << i;
    if (param.type == ParamType::kDevice) op.device_param = static_cast<int32_t>(i);
    if (param.type == ParamType::kDtype) op.converts_input = true;
    if (!param.keyword_only) ++op.positional_count;
  }
}

}  // namespace

void register_ops(std::span<Op* const> ops) {
  for (const Op* op : ops) require(find_op(op->name) == nullptr, "the op '{}' is already registered", op->name);
  for (Op* op : ops) {
    op->id = static_cast<uint32_t>(registry().by_id.size());
    summarize_params(*op);
    registry().by_id.push_back(op);
    registry().by_name.emplace(op->name, op);
  }
  refresh_kernel_tables();
  install_waiting_kernels();
}

std::span<const Op* const> registered_ops() { return registry().by_id; }

const Op* find_op(std::string_view name) {
  const auto found = registry().by_name.find(name);
  return found == registry().by_name.end() ? nullptr : found->second;
}

const Op& op_named(std::string_view name) {
  const Op* op = find_op(name);
  if (op == nullptr) fail(ErrorKind::kRuntime, "there is no op named '{}'", name);
  return *op;
}

}  // namespace eagerly
