#include "eagerly/dispatch/launch.h"

#include <optional>
#include <string>

#include "device_status.h"
#include "eagerly/dispatch/process_exit.h"

namespace eagerly {

struct KernelExtras : PoolAllocated<Pooled::kOther> {
  struct Scratch {
    void* memory;
    size_t bytes;
    CachingAllocator* allocator;  // null for a block from the pools
  };

  KernelExtras() = default;
  KernelExtras(const KernelExtras&) = delete;
  KernelExtras& operator=(const KernelExtras&) = delete;
  ~KernelExtras() {
    for (const Scratch& block : scratch) {
      if (block.allocator != nullptr) {
        block.allocator->free(block.memory, block.bytes);
      } else {
        pool_free(block.memory, block.bytes, Pooled::kOther);
      }
    }
  }

  std::string message;
  SmallVector<Scratch, 4> scratch;
};

namespace {

KernelExtras& extras_of(eg_context* context) {
  KernelExtras*& extras = static_cast<KernelContext*>(context)->extras;
  if (extras == nullptr) extras = new KernelExtras;
  return *extras;
}

// The kernel gets private aliases, since a storage's manager or another thread may replace a tensor's data.
bool launch_pinned(const Op& op, Kernel kernel, Device device, DType dtype, std::span<const Value> values,
                   bool is_long) {
  size_t tensor_count = 0;
  for (const Value& value : values) tensor_count += value.held_tensors().size();
  SmallVector<Tensor, EG_MAX_OPERANDS> aliases;
  SmallVector<Pin, EG_MAX_OPERANDS> pins;
  SmallVector<Value, EG_MAX_OPERANDS> pinned(values);
  aliases.reserve(tensor_count);
  for (Value& value : pinned) {
    const size_t first = aliases.size();
    for (const Tensor& tensor : value.held_tensors()) aliases.push_back(make_alias(tensor));
    if (value.is_tensor()) value = Value(aliases[first]);
    if (value.is_tensors()) value = Value(TensorList(aliases.data() + first, aliases.size() - first));
  }
  for (size_t i = 0; i < pinned.size(); ++i) {
    const Access access = op.writes_value(i) ? Access::kWrite : Access::kRead;
    for (const Tensor& alias : pinned[i].held_tensors())
      alias.impl()->memory = pins.emplace_back(alias.storage(), access).memory();
  }
  if (!is_long || (this_thread.modes & kKeepsLock) != 0) return launch_directly(op, kernel, device, dtype, pinned);
  const Unlocked unlocked;
  std::optional<HostKernelScope> scope;
  if (device == Device() && !op.has(Op::kCollective)) scope.emplace();
  return launch_directly(op, kernel, device, dtype, pinned);
}

}  // namespace

eg_status record_kernel_failure(eg_context* context, eg_status status, const char* message) noexcept {
  try {
    extras_of(context).message = message != nullptr ? message : "";
    return status;
  } catch (const std::bad_alloc&) {
    return EG_OUT_OF_MEMORY;
  }
}

void* allocate_scratch(eg_context* context, size_t bytes) noexcept {
  try {
    auto& scratch = extras_of(context).scratch;
    scratch.reserve(scratch.size() + 1);
    const Device device = static_cast<KernelContext*>(context)->device;
    const Backend& backend = backend_of(device);
    bytes = std::max<size_t>(bytes, 1);
    const bool is_pooled = backend.has_host_memory() && bytes <= kLargestPooledBlock;
    CachingAllocator* allocator = is_pooled ? nullptr : backend.allocators[device.index].get();
    void* memory = is_pooled ? pool_allocate(bytes, Pooled::kOther) : allocator->allocate(bytes);
    if (memory != nullptr) scratch.push_back({memory, bytes, allocator});
    return memory;
  } catch (const std::exception&) {
    return nullptr;
  }
}

bool finish_kernel(const char* name, KernelContext& context, eg_status status) {
  const std::unique_ptr<KernelExtras> extras(std::exchange(context.extras, nullptr));
  if (status == EG_OK || status == EG_DECLINED) return status == EG_OK;
  const ErrorKind kind = error_kind_of(status);
  if (extras != nullptr && !extras->message.empty()) {
    if (context.device == Device()) fail(kind, "{}: {}", name, extras->message);
    fail(kind, "{}: {} (on {})", name, extras->message, context.device);
  }
  if (status == EG_OUT_OF_MEMORY) fail(kind, "{}: out of memory on {}", name, context.device);
  fail(kind, "{}: the kernel for {} failed with the status {}", name, context.device, status);
}

bool launch(const Op& op, const Kernel& kernel, Device device, DType dtype, std::span<const Value> values) {
  uint64_t elements = 0;
  bool managed = false;
  for (const Value& value : values) {
    for (const Tensor& tensor : value.held_tensors()) {
      elements += static_cast<uint64_t>(tensor.numel());
      managed = managed || tensor.storage().is_managed();
    }
  }
  const bool is_long = elements >= kLongKernelElements;
  if (managed || is_long) [[unlikely]] {
    return launch_pinned(op, kernel, device, dtype, values, is_long);
  }
  return launch_directly(op, kernel, device, dtype, values);
}

}  // namespace eagerly
