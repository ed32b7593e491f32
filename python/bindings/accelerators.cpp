// What the package builds its backend, accelerator and stream objects from.
#include <pybind11/stl.h>

#include <cstring>

#include "eagerly/dispatch/inspection.h"
#include "eagerly/dispatch/memory_history.h"
#include "eagerly/dispatch/pinned.h"
#include "eagerly/dispatch/settings.h"
#include "eagerly/dispatch/streams.h"
#include "eagerly/dispatch/vendor.h"
#include "pybind.h"

namespace eagerly::python {
namespace {

Backend& backend_named(const std::string& name) {
  Backend* backend = find_backend(name);
  require(backend != nullptr, "there is no backend named '{}'", name);
  return *backend;
}

Device with_memory(py::handle object) {
  const Device device = expect_device(object);
  require(backend_of(device).has_memory(), "the device {} has no memory", device);
  return device;
}

template <typename Action>
auto unlocked(const Action& action) {
  const Unlocked scope;
  return action();
}

py::dict describe_backend(const std::string& name) {
  const Backend& backend = backend_named(name);
  return py::dict(py::arg("count") = backend.device.count, py::arg("is_accelerator") = backend.is_accelerator(),
                  py::arg("is_asynchronous") = backend.device.synchronize != nullptr,
                  py::arg("has_streams") = backend.has_streams(),
                  py::arg("has_pinned_memory") = has_pinned_memory({backend.type}),
                  py::arg("has_collectives") = backend.collectives.run != nullptr);
}

py::dict describe_device(py::handle object) {
  const eg_properties properties = properties_of(expect_device(object));
  const std::string_view name(properties.name, strnlen(properties.name, sizeof(properties.name)));
  return py::dict(py::arg("name") = py::bytes(name).attr("decode")("utf-8", "replace"),
                  py::arg("multi_processor_count") = properties.compute_units,
                  py::arg("total_memory") = properties.total_memory, py::arg("free_memory") = properties.free_memory);
}

py::dict kernel_dtypes(const std::string& name) {
  py::dict kernels;
  const auto add = [&](const std::string& kernel_name, const KernelRow& row) {
    py::list dtypes;
    for (size_t i = 0; i < kDTypeCount; ++i) {
      if (row[i].run != nullptr) dtypes.append(to_string(static_cast<DType>(i)));
    }
    if (!dtypes.empty()) kernels[py::str(kernel_name)] = dtypes;
  };
  const Backend& backend = backend_named(name);
  for (const Op* op : registered_ops()) {
    add(op->name, backend.registered[op->id].single);
    add(std::string(kForeachPrefix) + op->name, backend.registered[op->id].batched);
  }
  return kernels;
}

void bind_memory(py::module_& module) {
  module.def("memory_stats", [](py::handle device) {
    const MemoryStats stats = allocator_of(with_memory(device)).stats();
    return py::make_tuple(stats.allocated, stats.peak_allocated, stats.cached);
  });
  module.def("memory_history", [](py::handle device) {
    const MemoryHistory& history = memory_history(with_memory(device));
    return py::make_tuple(history.peak_reserved.load(), history.retries.load(), history.exhaustions.load());
  });
  module.def("reset_memory_failures", [](py::handle device) {
    MemoryHistory& history = memory_history(with_memory(device));
    history.retries = history.exhaustions = 0;
  });
  module.def("reset_peak_memory", [](py::handle device) { allocator_of(with_memory(device)).reset_peak(); });
  module.def("empty_cache", [](py::handle device) { allocator_of(with_memory(device)).empty_cache(); });
}

void bind_streams(py::module_& module) {
  py::class_<Stream>(module, "StreamHandle", py::is_final())
      .def_property_readonly("device", [](const Stream& self) { return to_pybind(from_device(self.device)); })
      .def_readonly("id", &Stream::id)
      .def("make_current", set_current_stream)
      .def("synchronize", [](Stream self) { unlocked([&] { synchronize(self); }); })
      .def("record", [](Stream self, bool is_timed) { return unlocked([&] { return Event(self, is_timed); }); });
  py::class_<Event>(module, "EventHandle", py::is_final())
      .def_property_readonly("device", [](const Event& self) { return to_pybind(from_device(self.device())); })
      .def("has_happened", method(&Event::has_happened))
      .def("synchronize", [](const Event& self) { unlocked([&] { self.synchronize(); }); })
      .def("block", [](const Event& self, Stream stream) { unlocked([&] { self.block(stream); }); })
      .def("milliseconds_until",
           [](const Event& self, const Event& end) { return unlocked([&] { return self.milliseconds_until(end); }); });
  module.def("new_stream",
             [](py::handle device, int32_t priority) { return new_stream(with_memory(device), priority); });
  module.def("current_stream", [](py::handle device) { return current_stream(with_memory(device)); });
  module.def("default_stream", [](py::handle device) { return Stream{with_memory(device)}; });
  module.def("synchronize", [](py::handle object) {
    const Device device = expect_device(object);
    unlocked([&] { synchronize(device); });
  });
}

void bind_vendor(py::module_& module) {
  module.def("setting", [](int32_t which) { return setting(which) != 0; });
  module.def("set_setting", set_setting);
  module.def("device_attribute", [](py::handle device, const std::string& name) {
    return attribute_of(expect_device(device), name.c_str());
  });
  module.def("begin_range", [](const std::string& text) { annotate(EG_RANGE_BEGIN, text.c_str()); });
  module.def("end_range", [] { annotate(EG_RANGE_END, nullptr); });
  module.def("mark_moment", [](const std::string& text) { annotate(EG_RANGE_MARK, text.c_str()); });
}

void bind_inspection(py::module_& module) {
  module.def("kernel_dtypes", kernel_dtypes);
  module.def("watch_backend",
             [](const std::string& name, bool on, bool is_timed) { watch(backend_named(name), on, is_timed); });
  module.def("guard_backend", [](const std::string& name, bool on) { guard(backend_named(name), on); });
  module.def("take_overrun_count", take_overrun_count);
  module.def("take_route_counts", [] {
    py::dict routes;
    for (const auto& [name, counts] : take_route_counts()) {
      routes[py::str(name)] =
          py::make_tuple(counts.launches, counts.decompositions, counts.cpu_trips, counts.detour_seconds);
    }
    return routes;
  });
}

}  // namespace

void bind_accelerators(py::module_& module) {
  module.def("load_plugin", load_plugin);
  module.def("describe_backend", describe_backend);
  module.def("describe_device", describe_device);
  module.def("device_types", [] {
    py::list names;
    for (const Backend* backend : backends()) names.append(backend->name);
    return names;
  });
  module.def("has_foreach_kernels", [](py::handle object) {
    static const Op& add = op_named("add");
    const Tensor& tensor = expect_tensor(object.ptr(), "the argument");
    return backend_of(tensor.device()).batch_kernel(add.id, tensor.dtype()).run != nullptr;
  });
  module.def("resolve_device", [](py::handle device) { return to_pybind(from_device(expect_device(device))); });
  module.def("set_current_device", [](py::handle device) { set_current_device(expect_device(device)); });
  bind_memory(module);
  bind_streams(module);
  bind_vendor(module);
  bind_inspection(module);
}

}  // namespace eagerly::python
