// Loading a backend, and the checks on what it registers.
#include "registration.h"

#include <algorithm>
#include <cctype>
#include <cstring>

#include "device_status.h"
#include "eagerly/dispatch/launch.h"

namespace eagerly {
namespace {

struct KernelOffer {
  Backend* backend;
  std::string name;
  std::string signature;
  uint32_t dtypes;
  Kernel kernel;
};

// What an entry point has registered. None of it takes effect unless the whole load succeeds.
struct Load {
  std::vector<KernelOffer> kernels;
  std::vector<std::pair<Backend*, eg_collectives>> collectives;
  std::string refusal;  // the first, which is the cause of any others
};

Load* current_load = nullptr;

std::vector<KernelOffer>& waiting_kernels() {
  static auto* const offers = new std::vector<KernelOffer>;
  return *offers;
}

// Fields that a backend built against an older header does not have stay zero.
template <typename Struct>
Struct read_growable(const Struct* given, const char* type) {
  require(given != nullptr, "an {} is null", type);
  require(given->struct_size > sizeof(given->struct_size), "set the struct_size of each {} to sizeof({})", type, type);
  Struct copy{};
  std::memcpy(&copy, given, std::min<size_t>(given->struct_size, sizeof(Struct)));
  return copy;
}

template <typename Action>
eg_status refuse_on_error(const Action& action) noexcept {
  if (current_load == nullptr) return EG_ERROR;
  try {
    action(*current_load);
    return EG_OK;
  } catch (const std::exception& error) {
    if (current_load->refusal.empty()) current_load->refusal = error.what();
    return EG_ERROR;
  }
}

void require_callbacks(const char* device, std::initializer_list<std::pair<const char*, bool>> callbacks) {
  for (const auto& [name, is_given] : callbacks) require(is_given, "'{}' lacks the callback '{}'", device, name);
}

bool is_device_name(std::string_view name) {
  const auto fits = [](unsigned char letter) { return letter < 128 && (std::isalnum(letter) != 0 || letter == '_'); };
  return !name.empty() && std::ranges::all_of(name, fits) && std::isalpha(name[0]) != 0;
}

Backend& backend_with_id(int32_t id) {
  require(static_cast<size_t>(id) < backends().size() && backends()[id]->has_memory(),
          "there is no device with the id {}", id);
  return *backends()[id];
}

const Op* op_of(const KernelOffer& offer) {
  const std::string_view name = offer.name;
  return find_op(name.starts_with(kForeachPrefix) ? name.substr(kForeachPrefix.size()) : name);
}

// Why the op cannot have the kernel, or nothing.
std::string objection(const Op& op, const KernelOffer& offer) {
  const bool is_batched = offer.name != op.name;
  if (is_batched ? !op.has(Op::kHasForeach) || !op.has(Op::kElementwise) : !op.takes_kernels()) {
    return fmt::format("'{}' takes no kernels", offer.name);
  }
  if (offer.signature == op.signature) return {};
  return fmt::format("the kernel for '{}' has the signature {}, but the op has {}", offer.name, offer.signature,
                     op.signature);
}

void install(const Op& op, const KernelOffer& offer) {
  OpKernels& kernels = offer.backend->registered[op.id];
  KernelRow& row = offer.name == op.name ? kernels.single : kernels.batched;
  for (size_t dtype = 0; dtype < kDTypeCount; ++dtype) {
    if (is_in(static_cast<DType>(dtype), offer.dtypes & op.dtypes)) row[dtype] = offer.kernel;
  }
}

void request_kernel(Backend& backend, const Op& op, bool is_foreach) {
  KernelRow& row = is_foreach ? backend.registered[op.id].batched : backend.registered[op.id].single;
  if (std::ranges::any_of(row, [](const Kernel& kernel) { return kernel.run != nullptr; })) return;
  const eg_kernel_request request{sizeof(eg_kernel_request), op.dtypes, op.name, op.signature, is_foreach ? 1 : 0};
  eg_kernel kernel{};
  kernel.struct_size = sizeof(eg_kernel);
  if (backend.device.supply_kernel(backend.device.data, &request, &kernel) != EG_OK) return;
  for (size_t dtype = 0; dtype < kDTypeCount; ++dtype) {
    if (is_in(static_cast<DType>(dtype), kernel.dtypes & op.dtypes))
      row[dtype] = {kernel.run, kernel.data, kernel.flags};
  }
}

void request_kernels(Backend& backend) {
  if (backend.device.supply_kernel == nullptr) return;
  for (const Op* op : registered_ops().subspan(std::exchange(backend.requested_ops, registered_ops().size()))) {
    if (!op->has(Op::kElementwise)) continue;
    request_kernel(backend, *op, /*is_foreach=*/false);
    if (op->has(Op::kHasForeach)) request_kernel(backend, *op, /*is_foreach=*/true);
  }
}

void run_entry_point(const std::function<eg_status(const eg_host*)>& init, std::string_view label, Load& load) {
  failure_message().clear();
  const eg_status status = init(&host_services);
  const std::string message = std::exchange(failure_message(), {});
  require(load.refusal.empty(), "cannot load {}: {}", label, load.refusal);
  require(status == EG_OK || message.empty(), "cannot load {}: {}", label, message);
  require(status == EG_OK, "cannot load {}: its entry point returned the status {}", label, status);
}

}  // namespace

eg_status register_device(const eg_device* given, int32_t* device_id) {
  return refuse_on_error([&](Load& /*load*/) {
    eg_device device = read_growable(given, "eg_device");
    require(device.abi_version >= 1 && device.abi_version <= EG_ABI_VERSION,
            "it is built for ABI version {}, but this Eagerly has version {}", device.abi_version, EG_ABI_VERSION);
    const char* name = device.name != nullptr ? device.name : "";
    require(is_device_name(name), "'{}' is no device name; use a letter, then letters, digits and underscores", name);
    require(device.count >= 0 && device.count <= UINT8_MAX, "'{}' cannot have {} devices", name, device.count);
    require_callbacks(
        name,
        {{"allocate", device.allocate != nullptr}, {"free", device.free != nullptr}, {"copy", device.copy != nullptr}});
    require((device.flags & EG_DEVICE_HOST_MEMORY) == 0 || device.synchronize == nullptr,
            "'{}' has host memory, so it cannot be asynchronous; leave out the flag or 'synchronize'", name);
    eg_streams streams{};
    if (device.streams != nullptr) {
      streams = read_growable(device.streams, "eg_streams");
      device.streams = &streams;
      require_callbacks(name, {{"synchronize", device.synchronize != nullptr},
                               {"create_stream", streams.create_stream != nullptr},
                               {"record_event", streams.record_event != nullptr},
                               {"destroy_event", streams.destroy_event != nullptr},
                               {"query_event", streams.query_event != nullptr},
                               {"synchronize_event", streams.synchronize_event != nullptr},
                               {"wait_event", streams.wait_event != nullptr}});
      if (streams.allocate_pinned != nullptr || streams.free_pinned != nullptr || streams.queue_copy != nullptr) {
        require_callbacks(name, {{"allocate_pinned", streams.allocate_pinned != nullptr},
                                 {"free_pinned", streams.free_pinned != nullptr},
                                 {"queue_copy", streams.queue_copy != nullptr}});
      }
    }
    require(device_id != nullptr, "'{}' gives no place for its id", name);
    *device_id = add_backend(device).type;
  });
}

eg_status register_kernel(int32_t device_id, const eg_kernel* given) {
  return refuse_on_error([&](Load& load) {
    const eg_kernel kernel = read_growable(given, "eg_kernel");
    require(kernel.op != nullptr && kernel.signature != nullptr, "a kernel needs an op and a signature");
    require(kernel.run != nullptr, "the kernel for '{}' has no function", kernel.op);
    require((kernel.dtypes & EG_DTYPES_ALL) != 0, "the kernel for '{}' has no dtypes", kernel.op);
    KernelOffer offer{&backend_with_id(device_id), kernel.op, kernel.signature, kernel.dtypes,
                      Kernel{kernel.run, kernel.data, kernel.flags}};
    if (const Op* op = op_of(offer)) {
      const std::string cause = objection(*op, offer);
      require(cause.empty(), "{}", cause);
    } else {
      require((kernel.flags & EG_KERNEL_OPTIONAL) != 0, "there is no op named '{}'", kernel.op);
    }
    load.kernels.push_back(std::move(offer));
  });
}

eg_status register_collectives(int32_t device_id, const eg_collectives* given) {
  return refuse_on_error([&](Load& load) {
    const eg_collectives table = read_growable(given, "eg_collectives");
    Backend& backend = backend_with_id(device_id);
    require_callbacks(
        backend.device.name,
        {{"join", table.join != nullptr}, {"leave", table.leave != nullptr}, {"run", table.run != nullptr}});
    load.collectives.emplace_back(&backend, table);
  });
}

void install_waiting_kernels() {
  std::erase_if(waiting_kernels(), [](const KernelOffer& offer) {
    const Op* op = op_of(offer);
    // A kernel that was written for another op of this name is dropped.
    if (op != nullptr && objection(*op, offer).empty()) install(*op, offer);
    return op != nullptr;
  });
  for (Backend* backend : backends()) request_kernels(*backend);
  refresh_kernel_tables();
}

void load_backend(const std::function<eg_status(const eg_host*)>& init, std::string_view label) {
  require(current_load == nullptr, "cannot load {} while another backend is loading", label);
  const size_t earlier = backends().size();
  Load load;
  current_load = &load;
  try {
    run_entry_point(init, label, load);
  } catch (...) {
    current_load = nullptr;
    keep_backends(earlier);
    throw;
  }
  current_load = nullptr;
  for (const auto& [backend, collectives] : load.collectives) backend->collectives = collectives;
  std::ranges::move(load.kernels, std::back_inserter(waiting_kernels()));
  install_waiting_kernels();
}

}  // namespace eagerly
