// The registry of ops: what each one takes and gives, and how to compute and differentiate it.
#pragma once

#include <span>
#include <string_view>

#include "eagerly/dispatch/value.h"

namespace eagerly {

inline constexpr size_t kMaxParams = 16;
inline constexpr size_t kMaxResults = 8;
inline constexpr std::string_view kForeachPrefix = "_foreach_";

enum class ParamType : uint8_t {
  kTensor,
  kMask,
  kOperand,
  kTensors,
  kScalar,
  kInt,
  kFloat,
  kBool,
  kInts,
  kDim,
  kDims,
  kString,
  kDtype,
  kDevice,
  kGenerator,
};

struct Param {
  bool holds_tensors() const { return type <= ParamType::kTensors; }

  const char* name;
  ParamType type;
  bool optional;
  bool keyword_only;
  bool has_default;
  Value default_value;
};

using Results = SmallVector<Tensor, 2>;
using TensorSpecs = SmallVector<TensorSpec, 1>;

// What a gradient can name. Only the entries that its rule asks for are valid.
struct GradientFrame {
  const Value* arguments;
  const Value* shapes;  // of the arguments; for a list, each tensor's rank followed by its sizes
  const Tensor* results;
  TensorList grads;
};

struct GradientRule {
  uint32_t params;    // bit i for each argument whose gradient it gives, in that order
  uint32_t reads;     // bit i for argument i, and bit kMaxParams + i for result i
  uint32_t measures;  // bit i for the shape of argument i
  void (*compute)(const GradientFrame& frame, Results& out);
};

// What autocast makes of an op's floating-point tensors.
enum class CastRule : uint8_t { kNone, kLower, kFloat32, kWidest };

struct Op {
  enum Flag : uint32_t {
    kElementwise = 1U << 0,
    kReturnsBool = 1U << 1,
    kWraps = 1U << 2,
    kPrimitive = 1U << 3,
    kDifferentiable = 1U << 4,
    kAliases = 1U << 5,  // a result may share memory with the first argument
    kMutates = 1U << 6,  // it writes to the first argument, and returns it
    kRandom = 1U << 7,
    kCollective = 1U << 8,
    kReturnsList = 1U << 9,
    kHasInplace = 1U << 10,
    kDerived = 1U << 11,      // the fused gradient of an elementwise op
    kNeedsKernel = 1U << 12,  // it does not reduce to primitives
    kWidens = 1U << 13,       // its composite gets 16-bit floats as float32
    kHasForeach = 1U << 14,
  };
  // Each takes one value per parameter, and fills `out`, which starts empty.
  using Entry = void (*)(const Op& op, const Value* arguments, Results& out);
  using Function = void (*)(const Value* arguments, Results& out);
  using ShapeRule = void (*)(const Value* arguments, TensorSpecs& out);

  bool has(uint32_t any_of) const { return (flags & any_of) != 0; }
  bool takes_kernels() const { return shape != nullptr || has(kElementwise | kPrimitive); }
  // Whether a kernel writes to the value at this position, which may be in a batch of calls.
  bool writes_value(size_t position) const {
    if (has(kElementwise)) return position % (params.size() + 1) == params.size();
    return position >= params.size() || (position == 0 && has(kMutates)) || ((updated_params >> position) & 1U) != 0;
  }
  void call(const Value* arguments, Results& out) const { entry(*this, arguments, out); }
  // For ops with one result.
  Tensor operator()(std::initializer_list<Value> arguments) const {
    Results out;
    call(arguments.begin(), out);
    return std::move(out[0]);
  }

  const char* name = nullptr;
  const char* doc = nullptr;
  const char* signature = nullptr;
  std::span<const Param> params{};
  std::span<const char* const> results{};
  uint32_t visible_results = 0;
  uint32_t flags = 0;
  uint32_t dtypes = 0;
  Entry entry = nullptr;  // the whole call, with interception and recording
  ShapeRule shape = nullptr;
  Function body = nullptr;
  Function composite = nullptr;
  std::span<const eg_formula_step> formula{};
  std::span<const Op* const> callees{};  // by step
  std::span<const GradientRule> gradients{};
  uint32_t updated_params = 0;  // bit i for each list that it writes to; see update.h
  CastRule host_autocast = CastRule::kNone;
  CastRule accelerator_autocast = CastRule::kNone;

  // Set by register_ops.
  uint32_t id = 0;
  uint32_t tensor_params = 0;  // bit i for each parameter that can hold tensors
  uint32_t mask_params = 0;
  uint32_t dim_params = 0;
  uint32_t positional_count = 0;
  int32_t device_param = -1;
  bool converts_input = false;  // it has a dtype parameter, and computes in the result's dtype
};

// The ops must outlive their use.
void register_ops(std::span<Op* const> ops);
std::span<const Op* const> registered_ops();
const Op* find_op(std::string_view name);
// Raises if there is none. The layers below `ops` reach the few ops that they need through this.
const Op& op_named(std::string_view name);

}  // namespace eagerly
