// Pinned memory for factories and for `Tensor.pin_memory`.
#include "pinning.h"

#include "eagerly/dispatch/copy.h"
#include "eagerly/dispatch/pinned.h"
#include "pybind.h"

namespace eagerly::python {
namespace {

std::optional<Device> loaded_pinning_device() {
  for (const Backend* backend : backends()) {
    if (backend->device.count > 0 && has_pinned_memory({backend->type})) return current_device(backend->type);
  }
  return std::nullopt;
}

// It loads the accelerator if need be.
std::optional<Device> pinning_device() {
  if (const std::optional<Device> device = loaded_pinning_device()) return device;
  const Object accelerator = call_python(PyImport_ImportModule, "eagerly.accelerator");
  call_python(PyObject_CallMethod, accelerator.get(), "is_available", nullptr);
  return loaded_pinning_device();
}

Tensor empty_pinned(const Tensor& model, std::optional<Device> device) {
  if (!device) device = pinning_device();
  if (!device) fail(ErrorKind::kRuntime, "pin_memory: no device provides pinned memory");
  require(has_pinned_memory(*device), "pin_memory: the device {} provides no pinned memory", *device);
  return pinned_twin(model, *device);
}

void require_on_host(const Tensor& tensor) {
  require(tensor.device() == Device(), "pin_memory: only CPU tensors can be pinned, but this is on {}",
          tensor.device());
}

}  // namespace

Tensor move_to_pinned(const Tensor& made, bool has_values) {
  require_on_host(made);
  Tensor pinned = empty_pinned(made, std::nullopt);
  // The write has a tracer refuse the call. It would otherwise give every replay this same tensor.
  if (has_values || (this_thread.modes & kIntercepted) != 0) copy_into(pinned, made);
  return pinned;
}

void bind_pinning(py::module_& module) {
  const auto optional_device = [](py::handle device) {
    return device.is_none() ? std::nullopt : std::optional(expect_device(device));
  };
  module.def("can_pin", [] { return pinning_device().has_value(); });
  module.def("is_pinned", [=](py::handle object, py::handle device) {
    const Tensor& tensor = expect_tensor(object.ptr(), "the argument");
    if (const std::optional<Device> chosen = optional_device(device)) return is_pinned_for(tensor, *chosen);
    return std::ranges::any_of(backends(), [&](const Backend* each) { return is_pinned_for(tensor, {each->type}); });
  });
  module.def("empty_pinned_like", [=](py::handle object, py::handle device) {
    const Tensor& model = expect_tensor(object.ptr(), "the argument");
    require_on_host(model);
    const Tensor layout = allocate_like(model, model.dtype(), parse_device("meta"));
    return to_pybind(wrap(empty_pinned(layout, optional_device(device))));
  });
  module.def("empty_pinned_cache", [](py::handle device) { empty_pinned_cache(expect_device(device)); });
}

}  // namespace eagerly::python
