// The table that a backend receives.
#include "device_status.h"
#include "eagerly/dispatch/iterator.h"
#include "eagerly/dispatch/launch.h"
#include "eagerly/dispatch/settings.h"
#include "eagerly/dispatch/streams.h"
#include "eagerly/dispatch/threads.h"
#include "registration.h"

namespace eagerly {
namespace {

eg_status record_failure(eg_context* context, eg_status status, const char* message) noexcept {
  if (context != nullptr) return record_kernel_failure(context, status, message);
  try {
    failure_message() = message != nullptr ? message : "";
    return status;
  } catch (const std::bad_alloc&) {
    return EG_OUT_OF_MEMORY;
  }
}

const eg_formula_step* formula_of(const char* name, int32_t* step_count) {
  const Op* op = find_op(name);
  *step_count = op == nullptr ? 0 : static_cast<int32_t>(op->formula.size());
  return *step_count == 0 ? nullptr : op->formula.data();
}

void* stream_of(eg_context* context) { return current_stream(static_cast<KernelContext*>(context)->device).handle; }

int32_t find_device(const char* name) {
  const Backend* backend = name != nullptr ? find_backend(name) : nullptr;
  return backend != nullptr ? backend->type : -1;
}

}  // namespace

constinit const eg_host host_services = {
    .struct_size = sizeof(eg_host),
    .abi_version = EG_ABI_VERSION,
    .register_device = register_device,
    .register_kernel = register_kernel,
    .fail = record_failure,
    .scratch = allocate_scratch,
    .formula = formula_of,
    .iterate = iterate,
    .thread_count = thread_count,
    .stream = stream_of,
    .find_device = find_device,
    .register_collectives = register_collectives,
    .setting = setting,
};

}  // namespace eagerly
