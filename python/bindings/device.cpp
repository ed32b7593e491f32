#include <algorithm>
#include <charconv>
#include <map>

#include "pybind.h"

namespace eagerly::python {
namespace {

// Without an index, it stands for whichever device of its kind is current when it is used.
struct DeviceObject {
  bool operator==(const DeviceObject& other) const {
    return type() == other.type() && device.index == other.device.index && has_index == other.has_index;
  }
  std::string_view type() const { return absent_type.empty() ? backend_of(device).name : absent_type; }
  std::string text() const { return has_index ? fmt::format("{}:{}", type(), device.index) : std::string(type()); }

  Device device;
  bool has_index;
  std::string_view absent_type{};  // if set, only the index of `device` counts, and using it raises
};

// Programs name these, to compare with, whether or not the machine has them.
constexpr std::array<std::string_view, 3> kWellKnownTypes = {"cuda", "mps", "xpu"};

std::optional<DeviceObject> absent_device(std::string_view text) {
  const auto* type = std::ranges::find(kWellKnownTypes, text.substr(0, text.find(':')));
  if (type == kWellKnownTypes.end() || find_backend(*type) != nullptr) return std::nullopt;
  py::module_::import("eagerly.backend._discovery").attr("load_if_present")(*type);
  if (find_backend(*type) != nullptr) return std::nullopt;
  if (text == *type) return DeviceObject{{}, false, *type};
  uint8_t index = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + type->size() + 1, end, index);
  return error == std::errc() && stop == end ? std::optional(DeviceObject{{0, index}, true, *type}) : std::nullopt;
}

PyTypeObject* device_type = nullptr;

constinit thread_local std::optional<DeviceObject> chosen_default;
thread_local std::vector<std::optional<DeviceObject>> outer_defaults;  // one for each `with device:`

Device resolve(DeviceObject named) {
  if (!named.absent_type.empty()) return parse_device(named.text());
  return named.has_index ? named.device : current_device(named.device.type);
}

py::object enter(const py::object& self) {
  expect_device(self);
  outer_defaults.push_back(std::exchange(chosen_default, py::cast<DeviceObject>(self)));
  return self;
}

void leave(DeviceObject /*self*/, const py::args& /*exception*/) {
  require(!outer_defaults.empty(), "device.__exit__: this thread has not entered a device");
  chosen_default = outer_defaults.back();
  outer_defaults.pop_back();
}

DeviceObject make_device(py::handle type, py::handle index) {
  if (index.is_none() && Py_IS_TYPE(type.ptr(), device_type)) return py::cast<DeviceObject>(type);
  const py::object name =
      index.is_none() ? py::reinterpret_borrow<py::object>(type) : py::str("{}:{}").format(type, index);
  if (const auto absent = PyUnicode_Check(name.ptr()) ? absent_device(utf8(name.ptr())) : std::nullopt) return *absent;
  const Device device = expect_device(name);
  if (PyUnicode_Check(name.ptr()) && utf8(name.ptr()).find(':') == std::string_view::npos)
    return {{device.type, 0}, false};
  return {device, true};
}

// Tensors hand out one object per device.
std::map<Device, PyObject*>& device_objects() {
  static auto* const objects = new std::map<Device, PyObject*>;
  return *objects;
}

[[gnu::noinline]] Device accelerator_at(PyObject* index) {
  const Object accelerator = call_python(PyImport_ImportModule, "eagerly.accelerator");
  return expect_device(call_python(PyObject_CallMethod, accelerator.get(), "_device_at", "O", index).get());
}

}  // namespace

bool as_device(PyObject* object, Device& out) {
  if (PyUnicode_Check(object)) {
    out = parse_device(utf8(object));
  } else if (Py_IS_TYPE(object, device_type)) {
    out = resolve(py::cast<DeviceObject>(py::handle(object)));
  } else if (PyLong_CheckExact(object)) {
    out = accelerator_at(object);
  } else {
    return false;
  }
  return true;
}

Device expect_device(py::handle object) {
  Device device;
  if (!as_device(object.ptr(), device)) {
    fail(ErrorKind::kType, "expected a device, its name or its index, got {}", type_name(object.ptr()));
  }
  return device;
}

std::optional<Device> default_device() {
  return chosen_default ? std::optional(resolve(*chosen_default)) : std::nullopt;
}

Object from_device(Device device) {
  PyObject*& object = device_objects()[device];
  if (object == nullptr) object = py::cast(DeviceObject{device, backend_of(device).is_accelerator()}).release().ptr();
  return Object::borrow(object);
}

void bind_device(py::module_& module) {
  py::class_<DeviceObject> type(module, "device", "Where a tensor's elements are.", py::is_final());
  type.def(py::init(&make_device), py::arg("type"), py::arg("index") = py::none())
      .def_property_readonly("type", method(&DeviceObject::type))
      .def_property_readonly(
          "index",
          [](DeviceObject self) { return self.has_index ? py::object(py::int_(self.device.index)) : py::none(); })
      .def(
          "__eq__", [](DeviceObject self, DeviceObject other) { return self == other; }, py::is_operator())
      .def("__hash__",
           [](DeviceObject self) { return std::hash<std::string_view>()(self.type()) / 4 + self.device.index; })
      .def("__enter__", enter)
      .def("__exit__", leave)
      .def("__str__", method(&DeviceObject::text))
      .def("__reduce__",
           [](DeviceObject self) { return py::make_tuple(py::type::of<DeviceObject>(), py::make_tuple(self.text())); })
      .def("__repr__", [](DeviceObject self) {
        const std::string index = self.has_index ? fmt::format(", index={}", self.device.index) : "";
        return fmt::format("device(type='{}'{})", self.type(), index);
      });
  type.attr("__module__") = "eagerly";
  device_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  module.def(
      "set_default_device",
      [](py::handle device) {
        if (!device.is_none()) expect_device(device);
        chosen_default = device.is_none() ? std::nullopt : std::optional(make_device(device, py::none()));
      },
      py::arg("device"), "Sets where this thread's new tensors go unless a call says. None restores the CPU.");
  module.def("chosen_default_device", [] {
    const std::optional<Device> device = default_device();
    return device ? to_pybind(from_device(*device)) : py::none();
  });
}

}  // namespace eagerly::python
