#include <map>

#include "pybind.h"

namespace eagerly::python {
namespace {

struct DTypeObject {
  DType dtype;
};

PyTypeObject* device_type = nullptr;

DType expect_dtype(py::handle object) {
  DType dtype{};
  if (!as_dtype(object.ptr(), dtype))
    fail(ErrorKind::kType, "expected an eagerly.dtype, got {}", type_name(object.ptr()));
  return dtype;
}

Device make_device(py::handle type, py::handle index) {
  Device device;
  const py::object name =
      index.is_none() ? py::reinterpret_borrow<py::object>(type) : py::str("{}:{}").format(type, index);
  if (!as_device(name.ptr(), device))
    fail(ErrorKind::kType, "device() takes a name or a device, got {}", type_name(type.ptr()));
  return device;
}

// A kind that has one device needs no index.
py::object index_of(Device device) {
  return backend_of(device).device.count == 1 ? py::object(py::none()) : py::int_(device.index);
}

void bind_dtype(py::module_& module) {
  py::class_<DTypeObject>(module, "dtype", "The type of a tensor's elements.", py::is_final())
      .def_property_readonly("is_floating_point", [](DTypeObject self) { return is_floating(self.dtype); })
      .def_property_readonly("is_signed", [](DTypeObject self) { return self.dtype > DType::kUInt8; })
      .def_property_readonly("itemsize", [](DTypeObject self) { return element_size(self.dtype); })
      .def("__repr__", [](DTypeObject self) { return fmt::format("eagerly.{}", self.dtype); })
      .def("__reduce__", [](DTypeObject self) { return to_string(self.dtype); })
      .attr("__module__") = "eagerly";
  for (size_t i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    dtype_objects[i] = py::cast(DTypeObject{dtype}).release().ptr();
    module.attr(py::str(to_string(dtype))) = py::handle(dtype_objects[i]);
  }
  module.def(
      "get_default_dtype", [] { return to_pybind(from_dtype(default_dtype())); }, "The dtype that Python floats give.");
  module.def(
      "set_default_dtype", [](py::handle d) { set_default_dtype(expect_dtype(d)); }, py::arg("d"));
  module.def(
      "promote_types",
      [](py::handle type1, py::handle type2) {
        return to_pybind(from_dtype(promote_types(expect_dtype(type1), expect_dtype(type2))));
      },
      py::arg("type1"), py::arg("type2"), "The smallest dtype that holds both.");
}

void bind_device(py::module_& module) {
  py::class_<Device> type(module, "device", "Where a tensor's elements are.", py::is_final());
  type.def(py::init(&make_device), py::arg("type"), py::arg("index") = py::none())
      .def_property_readonly("type", [](Device self) { return backend_of(self).name; })
      .def_property_readonly("index", index_of)
      .def(
          "__eq__", [](Device self, Device other) { return self == other; }, py::is_operator())
      .def("__hash__", [](Device self) { return Value(self).integer(); })
      .def("__str__", [](Device self) { return to_string(self); })
      .def("__reduce__",
           [](Device self) { return py::make_tuple(py::type::of<Device>(), py::make_tuple(to_string(self))); })
      .def("__repr__", [](Device self) {
        const std::string index = index_of(self).is_none() ? "" : fmt::format(", index={}", self.index);
        return fmt::format("device(type='{}'{})", backend_of(self).name, index);
      });
  type.attr("__module__") = "eagerly";
  device_type = reinterpret_cast<PyTypeObject*>(type.ptr());
}

// Tensors hand out one object per device.
std::map<int64_t, PyObject*>& device_objects() {
  static auto* const objects = new std::map<int64_t, PyObject*>;
  return *objects;
}

}  // namespace

bool as_device(PyObject* object, Device& out) {
  if (PyUnicode_Check(object)) {
    out = parse_device(utf8(object));
    return true;
  }
  if (!Py_IS_TYPE(object, device_type)) return false;
  out = py::cast<Device>(py::handle(object));
  return true;
}

Object from_device(Device device) {
  PyObject*& object = device_objects()[Value(device).integer()];
  if (object == nullptr) object = py::cast(device).release().ptr();
  return Object::borrow(object);
}

void bind_dtype_and_device(py::module_& module) {
  bind_dtype(module);
  bind_device(module);
}

}  // namespace eagerly::python
