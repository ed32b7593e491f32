#include "eagerly/dispatch/backends.h"

#include <pthread.h>

#include <algorithm>
#include <cstring>

#include "eagerly/dispatch/iterator.h"
#include "eagerly/dispatch/launch.h"
#include "eagerly/dispatch/threads.h"

namespace eagerly {

constinit std::array<Backend*, kMaxBackends> backend_table{};

namespace {

size_t backend_count = 0;
bool primitives_only = false;

// Why the host refused a registration. It outlives the C frames that an exception could not cross.
std::string& refusal() {
  static std::string reason;
  return reason;
}

// Fields that a backend built against an older header does not have stay zero.
template <typename Struct>
Struct read_growable(const Struct* given) {
  require(given != nullptr, "a registration is null");
  Struct copy{};
  std::memcpy(&copy, given, std::min<size_t>(given->struct_size, sizeof(Struct)));
  return copy;
}

template <typename Action>
eg_status refuse_on_error(const Action& action) noexcept {
  try {
    action();
    return EG_OK;
  } catch (const std::exception& error) {
    refusal() = error.what();
    return EG_ERROR;
  }
}

template <void (std::mutex::*kAction)()>
void on_each_allocator() {
  for (const Backend* backend : backends()) {
    for (const auto& allocator : backend->allocators) (allocator->mutex().*kAction)();
  }
}

int32_t add_backend(const eg_device& device) {
  require(backend_count < kMaxBackends, "there can be at most {} kinds of device", kMaxBackends);
  for (const Backend* other : backends()) {
    require(other->name != device.name, "the device name '{}' is taken", device.name);
  }
  if (backend_count == 0) {
    // A child must not inherit a lock that some other thread held.
    const auto unlock = on_each_allocator<&std::mutex::unlock>;
    pthread_atfork(on_each_allocator<&std::mutex::lock>, unlock, unlock);
  }
  auto* backend = new Backend;  // never freed: its memory may be in use until the process ends
  backend->name = device.name;
  backend->device = device;
  backend->device.name = backend->name.c_str();
  for (int32_t index = 0; backend->has_memory() && index < device.count; ++index) {
    backend->allocators.push_back(std::make_unique<CachingAllocator>(backend->device, index));
  }
  backend_table[backend_count++] = backend;
  resize_kernel_tables();
  return static_cast<int32_t>(backend_count) - 1;
}

eg_status register_device(const eg_device* given, int32_t* device_id) {
  return refuse_on_error([&] {
    const eg_device device = read_growable(given);
    require(device.abi_version >= 1 && device.abi_version <= EG_ABI_VERSION,
            "the backend is built for ABI version {}, but this Eagerly has version {}", device.abi_version,
            EG_ABI_VERSION);
    require(device.name != nullptr && *device.name != '\0' && std::strchr(device.name, ':') == nullptr,
            "a device needs a name without a colon");
    require(device.count >= 0 && device.count <= UINT8_MAX, "'{}' cannot have {} devices", device.name, device.count);
    require(device.allocate != nullptr && device.free != nullptr && device.copy != nullptr,
            "'{}' must provide allocate, free and copy", device.name);
    *device_id = add_backend(device);
  });
}

void activate(Backend& backend, const Op& op) {
  const bool enabled = !primitives_only || op.has(Op::kPrimitive | Op::kNeedsKernel);
  backend.active[op.id] = enabled ? backend.registered[op.id] : std::array<Kernel, kDTypeCount>{};
}

eg_status register_kernel(int32_t device_id, const eg_kernel* given) {
  return refuse_on_error([&] {
    const eg_kernel kernel = read_growable(given);
    require(static_cast<size_t>(device_id) < backend_count, "there is no device with the id {}", device_id);
    require(kernel.op != nullptr && kernel.signature != nullptr && kernel.run != nullptr,
            "a kernel needs an op, a signature and a function");
    const Op& op = op_named(kernel.op);
    require(op.shape != nullptr || op.has(Op::kElementwise | Op::kPrimitive), "'{}' takes no kernels", op.name);
    require(std::strcmp(kernel.signature, op.signature) == 0,
            "the kernel for '{}' has the signature {}, but the op has {}", op.name, kernel.signature, op.signature);
    Backend& backend = *backend_table[device_id];
    for (size_t dtype = 0; dtype < kDTypeCount; ++dtype) {
      if (is_in(static_cast<DType>(dtype), kernel.dtypes & op.dtypes)) {
        backend.registered[op.id][dtype] = {kernel.run, kernel.data, kernel.flags};
      }
    }
    activate(backend, op);
  });
}

eg_status record_failure(eg_context* context, eg_status status, const char* message) {
  if (context != nullptr) return record_kernel_failure(context, status, message);
  refusal() = message != nullptr ? message : "";
  return status;
}

const eg_formula_step* formula_of(const char* name, int32_t* step_count) {
  const Op* op = find_op(name);
  *step_count = op == nullptr ? 0 : static_cast<int32_t>(op->formula.size());
  return *step_count == 0 ? nullptr : op->formula.data();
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
};

std::span<Backend* const> backends() { return {backend_table.data(), backend_count}; }

void load_backend(eg_backend_init_fn init) {
  refusal().clear();
  const eg_status status = init(&host_services);
  require(refusal().empty(), "cannot load the backend: {}", refusal());
  require(status == EG_OK, "cannot load the backend: its entry point returned the status {}", status);
}

void add_meta_backend() {
  eg_device device{};
  device.name = "meta";
  device.count = 1;
  add_backend(device);
}

bool set_primitives_only(bool on) {
  const bool earlier = std::exchange(primitives_only, on);
  for (Backend* backend : backends()) {
    for (const Op* op : registered_ops()) activate(*backend, *op);
  }
  return earlier;
}

void resize_kernel_tables() {
  for (Backend* backend : backends()) {
    backend->registered.resize(registered_ops().size());
    backend->active.resize(registered_ops().size());
  }
}

}  // namespace eagerly
