#include "eagerly/ops/initialize.h"
#include "eagerly/ops/typed_call.h"

// The CPU backend is linked in, but enters as any plug-in does.
extern "C" eg_status eg_cpu_backend_init(const eg_host* host);

namespace eagerly {

void initialize() {
  [[maybe_unused]] static const bool has_ops = (register_ops(ops::builtin_ops()), true);
  [[maybe_unused]] static const bool has_devices = (load_backend(eg_cpu_backend_init), add_meta_backend(), true);
}

}  // namespace eagerly
