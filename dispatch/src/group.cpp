#include "eagerly/dispatch/group.h"

#include <optional>

#include "device_status.h"
#include "eagerly/dispatch/launch.h"
#include "eagerly/dispatch/overlap.h"

namespace eagerly {
namespace {

struct Joining {
  const Group::Exchange& exchange;
  size_t size;
  std::exception_ptr failure;
};

eg_status exchange_bytes(void* closure, const void* own, void* all, size_t bytes) noexcept {
  auto& joining = *static_cast<Joining*>(closure);
  try {
    joining.exchange({static_cast<const std::byte*>(own), bytes}, {static_cast<std::byte*>(all), bytes * joining.size});
    return EG_OK;
  } catch (const std::exception&) {
    joining.failure = std::current_exception();
    return EG_ERROR;
  }
}

eg_collective describe(int32_t kind, int32_t reduction, int32_t peer) {
  return {sizeof(eg_collective), kind, reduction, peer, nullptr, nullptr};
}

// A tensor as a collective sees it, which stays valid while the embedding is unlocked.
struct Pinned {
  Pinned(const Tensor& tensor, Access access) : pin(tensor.storage(), access), alias(make_alias(tensor)) {
    alias.impl()->memory = pin.memory();
  }

  Pin pin;
  Tensor alias;
};

}  // namespace

Group::Group(Device device, int32_t rank, int32_t size, const Exchange& exchange)
    : device_(device), size_(size), table_(backend_of(device).collectives) {
  require(rank >= 0 && rank < size, "a group of {} has no rank {}", size, rank);
  if (table_.join == nullptr) fail(ErrorKind::kNotImplemented, "the device {} has no collectives", device);
  Joining joining{exchange, static_cast<size_t>(size), nullptr};
  const eg_membership membership{sizeof(eg_membership), rank, size, &joining, exchange_bytes};
  const eg_status status = table_.join(table_.data, device.index, &membership, &handle_);
  if (status != EG_OK && joining.failure) std::rethrow_exception(joining.failure);
  check_status(status, device, "join a group");
}

Group::~Group() { table_.leave(table_.data, handle_); }

void Group::all_reduce(const Tensor& tensor, int32_t reduction) const {
  run("all_reduce", describe(EG_ALL_REDUCE, reduction, 0), tensor, tensor);
}

void Group::broadcast(const Tensor& tensor, int32_t source) const {
  run("broadcast", describe(EG_BROADCAST, 0, source), tensor, tensor);
}

void Group::all_gather(const Tensor& output, const Tensor& input) const {
  require_parts("all_gather", output, input);
  run("all_gather", describe(EG_ALL_GATHER, 0, 0), input, output);
}

void Group::reduce_scatter(const Tensor& output, const Tensor& input, int32_t reduction) const {
  require_parts("reduce_scatter", input, output);
  run("reduce_scatter", describe(EG_REDUCE_SCATTER, reduction, 0), input, output);
}

void Group::send(const Tensor& tensor, int32_t destination) const {
  run("send", describe(EG_SEND, 0, destination), tensor, Tensor());
}

void Group::receive(const Tensor& tensor, int32_t source) const {
  run("receive", describe(EG_RECEIVE, 0, source), Tensor(), tensor);
}

void Group::require_parts(const char* name, const Tensor& whole, const Tensor& part) const {
  require(whole.dtype() == part.dtype(), "{}: the dtypes differ, {} and {}", name, whole.dtype(), part.dtype());
  require(whole.numel() == part.numel() * size_, "{}: {} elements are not {} parts of {}", name, whole.numel(), size_,
          part.numel());
  require(!may_clobber(whole, part), "{}: the input and the output overlap", name);
}

void Group::run(const char* name, eg_collective call, const Tensor& input, const Tensor& output) const {
  require(call.peer >= 0 && call.peer < size_, "{}: a group of {} has no rank {}", name, size_, call.peer);
  require(call.reduction >= EG_REDUCE_SUM && call.reduction <= EG_REDUCE_MAX, "{}: there is no reduction {}", name,
          call.reduction);
  for (const Tensor* tensor : {&input, &output}) {
    if (!tensor->defined()) continue;
    require(tensor->device() == device_, "{}: the group is on {}, but a tensor is on {}", name, device_,
            tensor->device());
    require(tensor->is_contiguous(), "{}: the tensors must be contiguous", name);
  }
  std::optional<Pinned> read;
  std::optional<Pinned> written;
  if (input.defined()) call.input = read.emplace(input, Access::kRead).alias.description();
  if (output.defined()) {
    require_writable(name, output);
    call.output = written.emplace(output, Access::kWrite).alias.description();
    output.version().set(output.version().get() + 1);
  }
  const DType dtype = (input.defined() ? input : output).dtype();
  KernelContext context = make_context({nullptr, table_.data, 0}, device_, dtype);
  const Unlocked unlocked;
  if (!finish_kernel(name, context, table_.run(&context, handle_, &call))) {
    fail(ErrorKind::kNotImplemented, "{}: the device {} does not support this call in {}", name, device_, dtype);
  }
}

}  // namespace eagerly
