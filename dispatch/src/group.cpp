#include "eagerly/dispatch/group.h"

#include "device_status.h"
#include "eagerly/dispatch/launch.h"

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

}  // namespace

Group::Group(Device device, int32_t rank, int32_t size, const Exchange& exchange)
    : device_(device), table_(backend_of(device).collectives) {
  require(rank >= 0 && rank < size, "a group of {} has no rank {}", size, rank);
  if (table_.join == nullptr) fail(ErrorKind::kNotImplemented, "the device {} has no collectives", device);
  Joining joining{exchange, static_cast<size_t>(size), nullptr};
  const eg_membership membership{sizeof(eg_membership), rank, size, &joining, exchange_bytes};
  const eg_status status = table_.join(table_.data, device.index, &membership, &handle_);
  if (status != EG_OK && joining.failure) std::rethrow_exception(joining.failure);
  check_status(status, device, "join a group");
}

Group::~Group() { table_.leave(table_.data, handle_); }

bool Group::run(const char* name, const eg_collective& call) const {
  const auto dtype = static_cast<DType>((call.input != nullptr ? call.input : call.output)->dtype);
  KernelContext context = make_context({nullptr, table_.data, 0}, device_, dtype);
  return finish_kernel(name, context, table_.run(&context, handle_, &call));
}

}  // namespace eagerly
